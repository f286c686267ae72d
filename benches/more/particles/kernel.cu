typedef struct {
    float x, y, z;
    float vx, vy, vz;
    float mass;
} Particle;

// One step of falling through air, with a bounce at the floor.
extern "C" __global__ void particles(const Particle* before, Particle* after, int n, float dt)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;

    Particle p = before[i];
    float drag = 1.0f - 0.1f * dt / p.mass;
    p.vx *= drag;
    p.vy = p.vy * drag - 9.81f * dt;
    p.vz *= drag;
    p.x += p.vx * dt;
    p.y += p.vy * dt;
    p.z += p.vz * dt;
    if (p.y < 0.0f) {
        p.y = -p.y;
        p.vy = -0.8f * p.vy;
    }
    after[i] = p;
}
