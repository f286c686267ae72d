// How far a unit ray from the origin goes to a sphere (x, y, z, radius), or -1 if it misses.
__attribute__((noinline)) float distance_to(float4 sphere, float dx, float dy, float dz)
{
    float along = sphere.x * dx + sphere.y * dy + sphere.z * dz;
    float centre = sphere.x * sphere.x + sphere.y * sphere.y + sphere.z * sphere.z;
    float inside = along * along - centre + sphere.w * sphere.w;
    if (inside < 0.0f) return -1.0f;
    return along - sqrt(inside);
}

// The depth of the nearest sphere at each pixel, or 100 for the sky.
__kernel void raycast(__global const float4* spheres, int count, __global float* depths, int width,
                      int height)
{
    int x = get_global_id(0);
    int y = get_global_id(1);
    if (x >= width || y >= height) return;

    float u = (x - 0.5f * width) / height;
    float v = (y - 0.5f * height) / height;
    float scale = 1.0f / sqrt(u * u + v * v + 1.0f);
    float depth = 100.0f;
    for (int s = 0; s < count; s++) {
        float t = distance_to(spheres[s], u * scale, v * scale, scale);
        if (t > 0.0f && t < depth) depth = t;
    }
    depths[y * width + x] = depth;
}
