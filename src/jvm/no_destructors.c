// Daemon threads may still be compiling while the JVM exits, and would crash if LLVM's globals were
// destroyed under them. Within this library alone, this replaces the function that registers those
// destructors. Rust cannot define a symbol without exporting it.
__attribute__((visibility("hidden"))) int __cxa_atexit(void (*destructor)(void *), void *object, void *library) {
    return 0;
}
