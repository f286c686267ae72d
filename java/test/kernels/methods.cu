// Methods of ObjectTest and AllocationTest. nvcc -ptx -arch=compute_75 -fmad=false -I ../../../include methods.cu
#include <sunda.cuh>
using namespace sunda;
#define KERNEL extern "C" __global__ void

struct Body : Object { float mass, vx, vy, x, y; };
struct Node : Object { Node* next; int value; };
struct Mixed : Object { double d; long long j; Object* o; float f; int i; char16_t c; short s; signed char b; bool z; };
struct Scaler : Object { Array<int>* data; int factor; };
struct Counter : Object { int value; };
struct List : Object { int mod_count; alignas(8) Array<Object*>* elements; int size; };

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

KERNEL step(Mixed* self) {
    self->d += 1; self->j += 1; self->o = self; self->f += 1; self->i += 1;
    self->c += 1; self->s += 1; self->b += 1; self->z = !self->z;
}

KERNEL scale(Scaler* self, Array<Array<int>*>* rows, DeoptInfo* info) {
    WorkItem item(info);
    if (item.id >= item.non_null(self->data)->length) return;
    item.at(self->data, item.id) *= self->factor;
    item.at(item.at(rows, item.id % rows->length), item.id / rows->length) += self->data->length;
}

KERNEL reverse(Node* node, Node** result) {
    Node* last = nullptr;
    while (node) {
        Node* next = node->next;
        node->next = last;
        last = node;
        node = next;
    }
    *result = last;
}

KERNEL count(Array<Node*>* nodes, Counter* total) {
    int id = blockIdx.x * blockDim.x + threadIdx.x;
    if (id >= nodes->length) return;
    Node* node = (*nodes)[id];
    atomicAdd(&total->value, node->next->next == node);
    atomicAdd(&node->value, 1);
}

KERNEL sum(List* list, int integer_class, int* result, DeoptInfo* info) {
    WorkItem item(info);
    if (item.id > 0) return;
    for (int i = 0; i < list->size; i++) {
        *result += item.non_null(item.cast<Counter>(item.at(list->elements, i), integer_class))->value;
    }
}

KERNEL shout(Array<String*>* words, DeoptInfo* info) {
    WorkItem item(info);
    if (item.id >= words->length) return;
    Array<char16_t>* old = item.non_null(item.at(words, item.id))->value;
    Array<char16_t>* fresh = item.new_array<char16_t>(CHAR_ARRAY, old->length + 1);
    for (int i = 0; i < old->length; i++) (*fresh)[i] = (*old)[i];
    (*fresh)[old->length] = '!';
    String* word = item.new_object<String>(STRING);
    word->value = fresh;
    (*words)[item.id] = word;
}

// Saves the part of its list that it has made, and how far it got.
KERNEL chains(Array<Node*>* heads, int length, int node_class, DeoptInfo* info) {
    WorkItem item(info);
    if (item.id >= heads->length) return;
    Node* head = nullptr;
    for (int i = 0; i < length; i++) {
        Node* node = static_cast<Node*>(item.try_allocate(node_class, sizeof(Node)));
        if (!node) item.deoptimize(ALLOCATION, 7, i, head);
        node->value = item.id + i;
        node->next = head;
        head = node;
    }
    (*heads)[item.id] = head;
}

KERNEL poke(Object* target, int offset, long long bits) { target->field<long long>(offset) += bits; }

KERNEL put(Object* target, int offset, Object* value) { target->field<Object*>(offset) = value; }

KERNEL make(int class_id, int length, Object** result, DeoptInfo* info) {
    *result = WorkItem(info).new_object<Object>(class_id, 64);
    (*result)->length = length;
}

KERNEL wait(Counter* flag) { while (!*static_cast<volatile int*>(&flag->value)) {} }
