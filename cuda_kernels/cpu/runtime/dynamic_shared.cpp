// Dynamic shared memory. It is a library of its own because the runtime's thread-local variables must fit
// in the few hundred bytes that the loader keeps for the initial-exec model.
extern "C" {
alignas(1024) __thread char schemecu_dynamic_shared[256 * 1024];
}
