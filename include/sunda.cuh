// Sunda's ABI for compiled Java methods, for kernels in CUDA C++ 17. docs/method-abi.md specifies it.
// It includes nothing, so NVRTC can compile it too.
#ifndef SUNDA_CUH
#define SUNDA_CUH

#define SUNDA_INLINE __device__ __forceinline__

namespace sunda {

typedef unsigned long long Word;

// The start of every object. A reference is a pointer to it.
struct alignas(8) Object {
    Word mark;
    int class_id;
    int length;  // Of an array.

    // The offset is from MethodAbi.fieldOffset. Deriving a struct from Object gives the same offsets
    // if it lists the fields by falling size and then by name.
    template <class T>
    SUNDA_INLINE T& field(int offset) {
        return *reinterpret_cast<T*>(reinterpret_cast<char*>(this) + offset);
    }
};

template <class T>
struct Array : Object {
    // Unchecked. WorkItem::at checks.
    SUNDA_INLINE T& operator[](int index) { return reinterpret_cast<T*>(this + 1)[index]; }
};

struct String : Object {
    Array<char16_t>* value;
};

// Other classes get their ids at run time, from MethodAbi.classId.
enum ClassId {
    BOOLEAN_ARRAY = 1, BYTE_ARRAY, CHAR_ARRAY, SHORT_ARRAY, INT_ARRAY, LONG_ARRAY, FLOAT_ARRAY, DOUBLE_ARRAY,
    OBJECT_ARRAY, STRING,
};

// The codes of DeoptimizationReason.
enum Reason {
    NULL_CHECK = -11, UNREACHED_CODE = -19, BOUNDS_CHECK = -27, CLASS_CAST = -35, ARRAY_STORE = -43,
    ALLOCATION = -97, ARITHMETIC = -107,
};

struct AllocationInfo;

struct Tlab {
    Word start, top, end, last_good_top, original_top, reserved;
    AllocationInfo* alloc_info;
};

struct AllocationInfo {
    Word tlab_count, alignment_reserve;
    Tlab** cur_tlab_infos;
    Word pool_start, pool_next, pool_end, eden_top, eden_end;
};

// Declare a pointer to this as the kernel's last parameter.
struct DeoptInfo {
    int* notice_safepoints;
    int deopt_occurred;
    unsigned deopt_next_index, num_slots, deopt_span;
    Word host_only;
    Tlab** cur_tlab_info;
    AllocationInfo* alloc_info;
    Word reserved[2];
    char* never_ran_array;
    Word padding;
};

struct Slot {
    int work_item, action_and_reason, deopt_id;
    unsigned char s_count, d_count;
    unsigned short stack_count;
};

// One thread of a method. A failed check ends the thread, so no barrier may follow one.
class WorkItem {
public:
    const int id;

    SUNDA_INLINE explicit WorkItem(DeoptInfo* info) : id(blockIdx.x * blockDim.x + threadIdx.x), info(info) {}

    // Ends the thread. The handler gets the 4-byte values as s registers and the 8-byte ones as d registers, each
    // in the order given. Without a handler, the launch throws.
    template <class... Saved>
    [[noreturn]] SUNDA_INLINE void deoptimize(Reason reason, int deopt_id = 0, Saved... saved) const {
        static_assert(((sizeof(Saved) == 4 || sizeof(Saved) == 8) && ...), "a saved value has 4 or 8 bytes");
        constexpr int s_count = (1 + ... + (sizeof(Saved) == 4)) / 2 * 2, d_count = (0 + ... + (sizeof(Saved) == 8));
        info->deopt_occurred = 1;
        unsigned index = atomicAdd(&info->deopt_next_index, 1);
        if (index >= info->num_slots || sizeof(Slot) + 4 * s_count + 8 * d_count > info->deopt_span) __trap();
        Slot* slot = reinterpret_cast<Slot*>(reinterpret_cast<char*>(info + 1) + Word(index) * info->deopt_span);
        *slot = {id, reason, deopt_id, s_count, d_count, 0};
        [[maybe_unused]] char *s = reinterpret_cast<char*>(slot + 1), *d = s + 4 * s_count;
        (save(sizeof(Saved) == 4 ? s : d, saved), ...);
        asm volatile("exit;" ::: "memory");
        __builtin_unreachable();
    }

    template <class T>
    SUNDA_INLINE T* non_null(T* object) const {
        if (!object) deoptimize(NULL_CHECK);
        return object;
    }

    template <class T>
    SUNDA_INLINE T& at(Array<T>* array, int index) const {
        if (unsigned(index) >= unsigned(non_null(array)->length)) deoptimize(BOUNDS_CHECK);
        return (*array)[index];
    }

    // Passes null, and objects of exactly that class.
    template <class T>
    SUNDA_INLINE T* cast(Object* object, int class_id) const {
        if (object && object->class_id != class_id) deoptimize(CLASS_CAST);
        return static_cast<T*>(object);
    }

    template <class T>
    SUNDA_INLINE T* new_object(int class_id, Word bytes = sizeof(T)) const {
        Object* object = try_allocate(class_id, bytes);
        if (!object) deoptimize(ALLOCATION);
        return static_cast<T*>(object);
    }

    template <class T>
    SUNDA_INLINE Array<T>* new_array(int class_id, int length) const {
        Array<T>* array = new_object<Array<T>>(class_id, sizeof(Object) + Word(unsigned(length)) * sizeof(T));
        array->length = length;
        return array;
    }

    // A zeroed object, or null if there is no room.
    SUNDA_INLINE Object* try_allocate(int class_id, Word bytes) const {
        bytes = (bytes + 7) & ~Word(7);
        Tlab* volatile* entry = info->cur_tlab_info + unsigned(id) % unsigned(info->alloc_info->tlab_count);
        for (Tlab* tlab = *entry; tlab; tlab = *entry) {
            Word start = read(tlab->start), end = read(tlab->end);
            if (bytes > end - start) break;
            Word top = atomicAdd(&tlab->top, bytes);
            if (top + bytes <= end) {
                Object* object = reinterpret_cast<Object*>(top);
                object->class_id = class_id;
                return object;
            }
            if (top <= end) {
                tlab->last_good_top = top;
                Tlab* fresh = refill(end - start);
                __threadfence();
                *entry = fresh;
            }
            while (*entry == tlab) {}
            __threadfence();
        }
        return nullptr;
    }

private:
    DeoptInfo* info;

    SUNDA_INLINE static Word read(const volatile Word& word) { return word; }

    template <class T>
    SUNDA_INLINE static void save(char*& place, T value) {
        *reinterpret_cast<T*>(place) = value;
        place += sizeof(T);
    }

    SUNDA_INLINE Tlab* refill(Word bytes) const {
        AllocationInfo* eden = info->alloc_info;
        Word record = atomicAdd(&eden->pool_next, Word(sizeof(Tlab)));
        Word start = atomicAdd(&eden->eden_top, bytes);
        if (record >= eden->pool_end || start + bytes > eden->eden_end) return nullptr;
        Tlab* tlab = reinterpret_cast<Tlab*>(record);
        *tlab = {start, start, start + bytes, 0, start, 0, eden};
        return tlab;
    }
};

}  // namespace sunda

#undef SUNDA_INLINE
#endif
