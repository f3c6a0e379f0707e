; libatomic would get the offset without the segment.
define i256 @wide(ptr addrspace(256) %p) {
  %value = load atomic i256, ptr addrspace(256) %p seq_cst, align 32
  ret i256 %value
}
