package dev.sunda;

/** The shape of a launch: its blocks, their threads, and their dynamic shared memory. Immutable. */
public final class Grid {
    private static final int ABSENT = -1;

    private final long jobSize;
    private final int blocksX;
    private final int blocksY;
    private final int blocksZ;
    private final int threadsX;
    private final int threadsY;
    private final int threadsZ;
    private final int sharedBytes;

    private Grid(long jobSize, int x, int y, int z) {
        this.jobSize = jobSize;
        blocksX = x;
        blocksY = y;
        blocksZ = z;
        threadsX = ABSENT;
        threadsY = ABSENT;
        threadsZ = ABSENT;
        sharedBytes = 0;
    }

    private Grid(Grid extent, int x, int y, int z, int sharedBytes) {
        jobSize = extent.jobSize;
        blocksX = extent.blocksX;
        blocksY = extent.blocksY;
        blocksZ = extent.blocksZ;
        threadsX = x;
        threadsY = y;
        threadsZ = z;
        this.sharedBytes = sharedBytes;
    }

    /**
     * At least {@code jobSize} threads along x, in whole blocks; the kernel guards its own range. A kernel that never
     * reads its block's id gets one block of exactly that many. One that reads a y or z id is refused.
     */
    public static Grid covering(long jobSize) {
        requireSize(jobSize, "jobSize");
        return new Grid(jobSize, 0, 0, 0);
    }

    /** A row of blocks. */
    public static Grid of(int x) {
        return of(x, 1, 1);
    }

    /** A plane of blocks. */
    public static Grid of(int x, int y) {
        return of(x, y, 1);
    }

    /** A number of blocks along each axis. Without {@link #withBlock}, the kernel must name its own block. */
    public static Grid of(int x, int y, int z) {
        requireSize(Math.min(x, Math.min(y, z)), "a number of blocks");
        return new Grid(ABSENT, x, y, z);
    }

    /** This grid with blocks that are a row of threads. */
    public Grid withBlock(int x) {
        return withBlock(x, 1, 1);
    }

    /** This grid with blocks that are a plane of threads. */
    public Grid withBlock(int x, int y) {
        return withBlock(x, y, 1);
    }

    /** This grid with a number of threads along each axis of a block, 1,024 at most in all. */
    public Grid withBlock(int x, int y, int z) {
        requireSize(Math.min(x, Math.min(y, z)), "a number of threads");
        return new Grid(this, x, y, z, sharedBytes);
    }

    /** This grid with dynamic shared memory for each block. */
    public Grid withSharedBytes(int bytes) {
        requireSize(bytes, "the size of shared memory");
        return new Grid(this, threadsX, threadsY, threadsZ, bytes);
    }

    static void requireSize(long size, String what) {
        if (size < 0) {
            throw new IllegalArgumentException(what + " is negative: " + size);
        }
    }

    void pack(long[] frame, int at) {
        frame[at] = jobSize;
        frame[at + 1] = blocksX;
        frame[at + 2] = blocksY;
        frame[at + 3] = blocksZ;
        frame[at + 4] = threadsX;
        frame[at + 5] = threadsY;
        frame[at + 6] = threadsZ;
        frame[at + 7] = sharedBytes;
    }

    @Override
    public String toString() {
        return (jobSize == ABSENT ? "Grid.of" + triple(blocksX, blocksY, blocksZ) : "Grid.covering(" + jobSize + ")")
                + (threadsX == ABSENT ? "" : ".withBlock" + triple(threadsX, threadsY, threadsZ))
                + (sharedBytes == 0 ? "" : ".withSharedBytes(" + sharedBytes + ")");
    }

    private static String triple(int x, int y, int z) {
        return "(" + x + ", " + y + ", " + z + ")";
    }
}
