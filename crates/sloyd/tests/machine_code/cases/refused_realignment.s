sloyd: error: <stdin>: in function '@f': cannot compile a dynamic alloca in a function that realigns its stack on entry
