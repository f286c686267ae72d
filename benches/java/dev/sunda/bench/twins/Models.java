package dev.sunda.bench.twins;

/** Twins from physics, finance and statistics. */
public final class Models {
    private static final double EARTH_KM = 6371;
    private static final int PARTICLE = 7;

    private Models() {}

    /** Prices of European options. */
    public static void blackscholes(
            float[] spot, float[] strike, float[] years, float[] call, float[] put, float rate, float sigma, int n) {
        Parallel.each(n, i -> {
            float spread = sigma * (float) Math.sqrt(years[i]);
            float d1 = ((float) Math.log(spot[i] / strike[i]) + (rate + 0.5f * sigma * sigma) * years[i]) / spread;
            float n1 = normalCdf(d1);
            float n2 = normalCdf(d1 - spread);
            float discounted = strike[i] * (float) Math.exp(-rate * years[i]);
            call[i] = spot[i] * n1 - discounted * n2;
            put[i] = discounted * (1 - n2) - spot[i] * (1 - n1);
        });
    }

    private static float normalCdf(float x) {
        float t = 1 / (1 + 0.2316419f * Math.abs(x));
        float poly = (((1.330274429f * t - 1.821255978f) * t + 1.781477937f) * t - 0.356563782f) * t + 0.319381530f;
        float tail = 0.3989422804f * (float) Math.exp(-0.5f * x * x) * poly * t;
        return x > 0 ? 1 - tail : tail;
    }

    /** All-pairs gravity. */
    public static void nbody(float[] bodies, float[] accel, int n, float softening) {
        Parallel.each(n, i -> {
            float ax = 0;
            float ay = 0;
            float az = 0;
            for (int j = 0; j < 4 * n; j += 4) {
                float dx = bodies[j] - bodies[4 * i];
                float dy = bodies[j + 1] - bodies[4 * i + 1];
                float dz = bodies[j + 2] - bodies[4 * i + 2];
                float inverse = 1 / (float) Math.sqrt(dx * dx + dy * dy + dz * dz + softening);
                float pull = bodies[j + 3] * inverse * inverse * inverse;
                ax += dx * pull;
                ay += dy * pull;
                az += dz * pull;
            }
            accel[4 * i] = ax;
            accel[4 * i + 1] = ay;
            accel[4 * i + 2] = az;
        });
    }

    /** One step of falling. */
    public static void particles(float[] before, float[] after, int n, float dt) {
        Parallel.ranges(n, (from, to) -> {
            for (int at = from * PARTICLE; at < to * PARTICLE; at += PARTICLE) {
                float mass = before[at + 6];
                float drag = 1 - 0.1f * dt / mass;
                float vx = before[at + 3] * drag;
                float vy = before[at + 4] * drag - 9.81f * dt;
                float vz = before[at + 5] * drag;
                float y = before[at + 1] + vy * dt;
                after[at] = before[at] + vx * dt;
                after[at + 1] = Math.abs(y);
                after[at + 2] = before[at + 2] + vz * dt;
                after[at + 3] = vx;
                after[at + 4] = y < 0 ? -0.8f * vy : vy;
                after[at + 5] = vz;
                after[at + 6] = mass;
            }
        });
    }

    /** Great-circle distances. */
    public static void haversine(
            double[] latitudes, double[] longitudes, double latitude, double longitude, double[] km, int n) {
        double cosine = Math.cos(Math.toRadians(latitude));
        Parallel.each(n, i -> {
            double north = Math.sin(Math.toRadians(latitudes[i] - latitude) / 2);
            double east = Math.sin(Math.toRadians(longitudes[i] - longitude) / 2);
            double a = north * north + cosine * Math.cos(Math.toRadians(latitudes[i])) * east * east;
            km[i] = 2 * EARTH_KM * Math.atan2(Math.sqrt(a), Math.sqrt(1 - a));
        });
    }

    /** One round of k-means. Each range keeps its own sums, where the kernel has atomics. */
    public static void kmeans(float[] points, int n, float[] centres, int k, float[] sums, int[] counts) {
        Parallel.ranges(n, (from, to) -> {
            float[] ownSums = new float[2 * k];
            int[] ownCounts = new int[k];
            for (int i = from; i < to; i++) {
                int nearest = nearest(centres, points[2 * i], points[2 * i + 1]);
                ownSums[2 * nearest] += points[2 * i];
                ownSums[2 * nearest + 1] += points[2 * i + 1];
                ownCounts[nearest]++;
            }
            synchronized (sums) {
                for (int c = 0; c < k; c++) {
                    sums[2 * c] += ownSums[2 * c];
                    sums[2 * c + 1] += ownSums[2 * c + 1];
                    counts[c] += ownCounts[c];
                }
            }
        });
    }

    private static int nearest(float[] centres, float x, float y) {
        int nearest = 0;
        float least = Float.POSITIVE_INFINITY;
        for (int c = 0; c < centres.length / 2; c++) {
            float dx = x - centres[2 * c];
            float dy = y - centres[2 * c + 1];
            float squared = dx * dx + dy * dy;
            if (squared < least) {
                least = squared;
                nearest = c;
            }
        }
        return nearest;
    }
}
