package dev.sunda;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.lang.reflect.Field;
import java.nio.charset.StandardCharsets;

/** The offsets, in bytes, and the ids that a compiler of Java methods needs. A word is 64 bits unless it says so. */
public final class MethodAbi {
    /** The size of a reference, which is never compressed. */
    public static final int REFERENCE_BYTES = Long.BYTES;

    /** In an object: its 32-bit {@link #classId}. */
    public static final int CLASS_ID = MethodNative.constant("CLASS_ID");

    /** In an array: its 32-bit length. */
    public static final int ARRAY_LENGTH = MethodNative.constant("ARRAY_LENGTH");

    /** In an array: element 0. Fields start here too. */
    public static final int ARRAY_DATA = MethodNative.constant("ARRAY_DATA");

    /** In the record: a pointer to the 32-bit safepoint flag. */
    public static final int NOTICE_SAFEPOINTS = MethodNative.constant("NOTICE_SAFEPOINTS");

    /** In the record: 32 bits that a deoptimizing work-item sets to 1. */
    public static final int DEOPT_OCCURRED = MethodNative.constant("DEOPT_OCCURRED");

    /** In the record: the 32-bit count of claimed slots. */
    public static final int DEOPT_NEXT_INDEX = MethodNative.constant("DEOPT_NEXT_INDEX");

    /** In the record: the 32-bit number of slots. */
    public static final int NUM_SLOTS = MethodNative.constant("NUM_SLOTS");

    /** In the record: the 32-bit size of a slot. */
    public static final int DEOPT_SPAN = MethodNative.constant("DEOPT_SPAN");

    /** In the record: a pointer to the pointers to the current TLABs. */
    public static final int CUR_TLAB_INFO = MethodNative.constant("CUR_TLAB_INFO");

    /** In the record: a pointer to the allocation info. */
    public static final int ALLOC_INFO = MethodNative.constant("ALLOC_INFO");

    /** In the record: a pointer to a byte for each work-item. */
    public static final int NEVER_RAN_ARRAY = MethodNative.constant("NEVER_RAN_ARRAY");

    /** In the record: slot 0. */
    public static final int SLOTS = MethodNative.constant("SLOTS");

    /** The number of slots that a kernel may assume instead of reading {@link #NUM_SLOTS}. */
    public static final int ASSUMED_SLOTS = MethodNative.constant("ASSUMED_SLOTS");

    /** In a slot: the 32-bit id of its work-item. */
    public static final int SLOT_WORK_ITEM = MethodNative.constant("SLOT_WORK_ITEM");

    /** In a slot: a {@link DeoptimizationReason#code}. */
    public static final int SLOT_ACTION_AND_REASON = MethodNative.constant("SLOT_ACTION_AND_REASON");

    /** In a slot: the compiler's 32-bit name for the site. */
    public static final int FRAME_DEOPT_ID = MethodNative.constant("FRAME_DEOPT_ID");

    /** In a slot: the 8-bit number of {@code $s} registers. */
    public static final int FRAME_S_COUNT = MethodNative.constant("FRAME_S_COUNT");

    /** In a slot: the 8-bit number of {@code $d} registers. */
    public static final int FRAME_D_COUNT = MethodNative.constant("FRAME_D_COUNT");

    /** In a slot: the 16-bit number of stack slots. */
    public static final int FRAME_STACK_COUNT = MethodNative.constant("FRAME_STACK_COUNT");

    /** In a slot: the {@code $s} registers, then at a multiple of 8 the {@code $d} registers and the stack. */
    public static final int FRAME_REGISTERS = MethodNative.constant("FRAME_REGISTERS");

    /** In a TLAB's record: its first address. */
    public static final int TLAB_START = MethodNative.constant("TLAB_START");

    /** In a TLAB's record: its next free address. */
    public static final int TLAB_TOP = MethodNative.constant("TLAB_TOP");

    /** In a TLAB's record: the address after its last. */
    public static final int TLAB_END = MethodNative.constant("TLAB_END");

    /** In a TLAB's record: its top before it overflowed. */
    public static final int TLAB_LAST_GOOD_TOP = MethodNative.constant("TLAB_LAST_GOOD_TOP");

    /** In a TLAB's record: its top before any allocation. */
    public static final int TLAB_ORIGINAL_TOP = MethodNative.constant("TLAB_ORIGINAL_TOP");

    /** In a TLAB's record: a pointer to the allocation info. */
    public static final int TLAB_ALLOC_INFO = MethodNative.constant("TLAB_ALLOC_INFO");

    /** The size of a TLAB's record. */
    public static final int TLAB_BYTES = MethodNative.constant("TLAB_BYTES");

    /** In the allocation info: the number of current TLABs. */
    public static final int ALLOC_TLAB_COUNT = MethodNative.constant("ALLOC_TLAB_COUNT");

    /** In the allocation info: the bytes to leave free at the end of a TLAB. */
    public static final int ALLOC_ALIGNMENT_RESERVE = MethodNative.constant("ALLOC_ALIGNMENT_RESERVE");

    /** In the allocation info: the same as at {@link #CUR_TLAB_INFO}. */
    public static final int ALLOC_CUR_TLAB_INFOS = MethodNative.constant("ALLOC_CUR_TLAB_INFOS");

    /** In the allocation info: the address of the pool's first TLAB record. */
    public static final int ALLOC_POOL_START = MethodNative.constant("ALLOC_POOL_START");

    /** In the allocation info: the address of the pool's next free record. */
    public static final int ALLOC_POOL_NEXT = MethodNative.constant("ALLOC_POOL_NEXT");

    /** In the allocation info: the address after the pool. */
    public static final int ALLOC_POOL_END = MethodNative.constant("ALLOC_POOL_END");

    /** In the allocation info: the address at which to carve the next TLAB. */
    public static final int ALLOC_EDEN_TOP = MethodNative.constant("ALLOC_EDEN_TOP");

    /** In the allocation info: the address after eden. */
    public static final int ALLOC_EDEN_END = MethodNative.constant("ALLOC_EDEN_END");

    private MethodAbi() {}

    /** The number in the header of each object of exactly this class. It holds until the JVM ends. */
    public static int classId(Class<?> type) {
        return ClassLayout.of(type).id;
    }

    /** The size of an object that is not an array. */
    public static int instanceBytes(Class<?> type) {
        if (type.isArray()) {
            throw new IllegalArgumentException("the size of " + type.getTypeName() + " depends on its length");
        }
        return ClassLayout.of(type).instanceBytes;
    }

    /**
     * Where an instance field lies in its object. {@code String.value} is a {@code char[]} there.
     *
     * @throws IllegalArgumentException if the field is static, or one of the JDK's that kernels do not see
     */
    public static int fieldOffset(Field field) {
        for (ClassLayout.Member member : ClassLayout.of(field.getDeclaringClass()).members) {
            if (member.field().equals(field)) {
                return member.offset();
            }
        }
        throw new IllegalArgumentException("kernels do not see " + field);
    }

    /** The text of {@code sunda.cuh}, which gives a CUDA C kernel this ABI. */
    public static String cudaHeader() {
        try (InputStream header = MethodAbi.class.getResourceAsStream("sunda.cuh")) {
            return new String(header.readAllBytes(), StandardCharsets.UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
