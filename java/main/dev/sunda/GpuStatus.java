package dev.sunda;

import java.util.Optional;

/**
 * How far the search for a GPU got.
 *
 * @param hardwarePresent whether the PCI bus or the driver shows one of NVIDIA's GPUs
 * @param driver the file and version of the driver, if it was linked
 * @param initialized whether the driver started and found a GPU
 * @param whyNoGpu why {@link Device#preferred()} is not a GPU, unless it is one
 */
public record GpuStatus(
        boolean hardwarePresent, Optional<String> driver, boolean initialized, Optional<String> whyNoGpu) {}
