; The frame may outlive the function.
; passes: coro-elide

@parts = private constant [3 x ptr] [ptr @resume, ptr @destroy, ptr @cleanup]
declare fastcc void @resume(ptr align 8 dereferenceable(24)) nounwind
declare fastcc void @destroy(ptr) nounwind
declare fastcc void @cleanup(ptr) nounwind

define void @f(ptr %heap, i1 %flag) {
entry:
  %id = call token @llvm.coro.id(i32 0, ptr null, ptr null, ptr @parts)
  %on_heap = call i1 @llvm.coro.alloc(token %id)
  %memory = select i1 %on_heap, ptr %heap, ptr null
  %handle = call ptr @llvm.coro.begin(token %id, ptr %memory)
  %resume = call ptr @llvm.coro.subfn.addr(ptr %handle, i8 0)
  tail call fastcc void %resume(ptr %handle)
  br i1 %flag, label %drop, label %end
drop:
  %destroy = call ptr @llvm.coro.subfn.addr(ptr %handle, i8 1)
  call fastcc void %destroy(ptr %handle)
  br label %end
end:
  ret void
}
