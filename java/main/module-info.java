/** Runs GPU kernels on Java values. */
module dev.sunda {
    requires jdk.jfr;

    exports dev.sunda;
}
