sloyd: error: <stdin>: in function '@second': cannot compile arguments of more than 256 MiB
