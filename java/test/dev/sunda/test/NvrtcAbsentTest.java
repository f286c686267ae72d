package dev.sunda.test;

import dev.sunda.Device;
import dev.sunda.KernelSource;
import org.junit.jupiter.api.Test;

class NvrtcAbsentTest extends Forked {
    public static void main(String[] args) {
        System.out.println("can compile: " + KernelSource.canCompileCuda());
        Device.cpu().load(KernelSource.cuda("__global__ void k() {}"));
    }

    @Test
    void theErrorSaysHowToGetIt() throws Exception {
        String output = java(folder.toFile(), 1, "-Dsunda.nvrtc=. " + NvrtcAbsentTest.class.getName());
        OnEveryDevice.assertMentions(
                output, "can compile: false", "IllegalStateException", "has no libnvrtc", "cuda-nvrtc", "nvcc -ptx");
    }
}
