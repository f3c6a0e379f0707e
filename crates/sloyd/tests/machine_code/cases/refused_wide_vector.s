sloyd: error: <stdin>: in function '@f': cannot compile a 512-bit vector that is passed in an AVX-512 register
