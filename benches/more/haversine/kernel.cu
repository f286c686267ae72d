#define RADIANS 0.017453292519943295
#define EARTH_KM 6371.0

// Great-circle distance from one place to each of many, given in degrees.
extern "C" __global__ void haversine(const double* latitudes, const double* longitudes,
                                     double latitude, double longitude, double* km, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;

    double north = sin(0.5 * RADIANS * (latitudes[i] - latitude));
    double east = sin(0.5 * RADIANS * (longitudes[i] - longitude));
    double a = north * north + cos(RADIANS * latitude) * cos(RADIANS * latitudes[i]) * east * east;
    km[i] = 2.0 * EARTH_KM * atan2(sqrt(a), sqrt(1.0 - a));
}
