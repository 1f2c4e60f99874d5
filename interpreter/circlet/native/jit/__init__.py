"""From a routine to its address: the compiler, the cache of object code and the linker."""
