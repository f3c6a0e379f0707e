sloyd: error: <stdin>: in function '@forward': cannot compile a `musttail` call that cannot be made a jump
