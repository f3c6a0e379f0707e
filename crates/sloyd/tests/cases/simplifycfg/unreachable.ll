; passes: simplifycfg
declare void @f(i32)

define void @store_to_null(i1 %c) {
entry:
  br i1 %c, label %bad, label %end
bad:
  store i32 1, ptr null
  br label %end
end:
  ret void
}

define i32 @null_from_a_default(i8 %x, i1 %c, ptr %p) {
entry:
  br i1 %c, label %use, label %choose
choose:
  switch i8 %x, label %use [ i8 0, label %a  i8 1, label %b ]
a:
  call void @f(i32 0)
  ret i32 0
b:
  call void @f(i32 1)
  ret i32 1
use:
  %q = phi ptr [ %p, %entry ], [ null, %choose ]
  %v = load i32, ptr %q
  ret i32 %v
}

define i32 @not_volatile(i8 %x, i1 %c, ptr %p) {
entry:
  br i1 %c, label %use, label %choose
choose:
  switch i8 %x, label %use [ i8 0, label %a  i8 1, label %b ]
a:
  call void @f(i32 0)
  ret i32 0
b:
  call void @f(i32 1)
  ret i32 1
use:
  %q = phi ptr [ %p, %entry ], [ null, %choose ]
  %v = load volatile i32, ptr %q
  ret i32 %v
}

define i32 @not_where_null_is_valid(i8 %x, i1 %c, ptr %p) null_pointer_is_valid {
entry:
  br i1 %c, label %use, label %choose
choose:
  switch i8 %x, label %use [ i8 0, label %a  i8 1, label %b ]
a:
  call void @f(i32 0)
  ret i32 0
b:
  call void @f(i32 1)
  ret i32 1
use:
  %q = phi ptr [ %p, %entry ], [ null, %choose ]
  %v = load i32, ptr %q
  ret i32 %v
}
