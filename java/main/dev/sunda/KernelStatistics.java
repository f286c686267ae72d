package dev.sunda;

/**
 * Totals over those launches of a compiled Java method whose kernel ran to its end.
 *
 * @param dispatches the number of launches
 * @param deoptimizations the saved frames, and one for each launch with failures that saved none
 * @param tlabOverflows the TLABs that filled up
 * @param bytesAllocated what work-items allocated, whether or not it escaped
 */
public record KernelStatistics(long dispatches, long deoptimizations, long tlabOverflows, long bytesAllocated) {}
