sloyd: error: <stdin>: in function '@wide': cannot compile an atomic access in another address space that needs libatomic
