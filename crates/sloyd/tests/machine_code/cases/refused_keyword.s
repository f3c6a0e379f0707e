sloyd: error: <stdin>: in function '@f': cannot compile an `asm` in Intel's syntax that names @near, which is a keyword there
