#define RADIANS 0.017453292519943295
#define EARTH_KM 6371.0

// Great-circle distance from one place to each of many, given in degrees.
__kernel void haversine(__global const double* latitudes, __global const double* longitudes,
                        double latitude, double longitude, __global double* km, int n)
{
    int i = get_global_id(0);
    if (i >= n) return;

    double north = sin(0.5 * RADIANS * (latitudes[i] - latitude));
    double east = sin(0.5 * RADIANS * (longitudes[i] - longitude));
    double a = north * north + cos(RADIANS * latitude) * cos(RADIANS * latitudes[i]) * east * east;
    km[i] = 2.0 * EARTH_KM * atan2(sqrt(a), sqrt(1.0 - a));
}
