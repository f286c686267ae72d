/** Runs GPU kernels on Java values. */
module dev.sunda {
    exports dev.sunda;
}
