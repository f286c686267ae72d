// The kernels of MethodBenchmark. nvcc -ptx -arch=compute_75 -fmad=false -I ../../include kernels.cu
#include <sunda.cuh>
using namespace sunda;
#define KERNEL extern "C" __global__ void

struct Body : Object { float mass, vx, vy, x, y; };
struct Node : Object { Node* next; };

// The native twin of increment.hsail.
KERNEL increment(int n, const long long* in, long long* out) {
    int id = blockIdx.x * blockDim.x + threadIdx.x;
    if (id < n) out[id] = in[id] + 1;
}

KERNEL accelerate(Array<Body*>* bodies, DeoptInfo* info) {
    WorkItem item(info);
    if (item.id >= bodies->length) return;
    Body* self = item.non_null(item.at(bodies, item.id));
    float ax = 0, ay = 0;
    for (int j = 0; j < bodies->length; j++) {
        Body* other = item.non_null(item.at(bodies, j));
        float dx = other->x - self->x, dy = other->y - self->y, square = dx * dx + dy * dy + 0.01f;
        float pull = other->mass / (square * sqrtf(square));
        ax += dx * pull;
        ay += dy * pull;
    }
    self->vx += ax;
    self->vy += ay;
}

KERNEL second(Node* first, Node** result) { *result = first->next; }
