package dev.sunda.test;

import dev.sunda.MethodAbi;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.regex.Pattern;

/** Writes HSAIL in Graal's manner. These are Sunda's own kernels, written from a description of that compiler. */
final class Graal {
    /** The two loads with which Graal sees whether to stand back. */
    static final String POLL = """
            ld_global_u64 $d19, [$d20 + {NOTICE_SAFEPOINTS}];
            ld_global_acq_u32 $s34, [$d19];
            cmp_ne_b1_s32 $c0, $s34, 0;
            cbr $c0, @LHandleDeoptInProgress;
            ld_global_acq_u32 $s34, [$d20 + {DEOPT_OCCURRED}];
            """;

    /** A poll that Sunda cannot drop, so that work-items do stand back. */
    static final String OPAQUE_POLL = "atomic_add_global_u32 $s34, [$d20 + {DEOPT_OCCURRED}], 0;";

    /** Puts 32 bytes from one of 4 TLABs in {@code $d4}, with refill, or deoptimizes at site 200. */
    static final String ALLOCATE = """
            ld_global_u64 $d2, [$d20 + {CUR_TLAB_INFO}];
            cvt_u64_u32 $d1, $s0;
            and_b64 $d1, $d1, 3;
            mad_u64 $d2, $d1, 8, $d2;
            mov_b32 $s32, -97;
            mov_b32 $s33, 200;
            @Retry:
            ld_global_acq_u64 $d3, [$d2];
            cmp_eq_b1_u64 $c0, $d3, 0;
            cbr $c0, @L_Deopt;
            atomic_add_global_u64 $d4, [$d3 + {TLAB_TOP}], 32;
            ld_global_u64 $d5, [$d3 + {TLAB_END}];
            add_u64 $d6, $d4, 32;
            cmp_le_b1_u64 $c0, $d6, $d5;
            cbr $c0, @Allocated;
            cmp_gt_b1_u64 $c0, $d4, $d5;
            cbr $c0, @Spin;
            st_global_u64 $d4, [$d3 + {TLAB_LAST_GOOD_TOP}];
            ld_global_u64 $d6, [$d3 + {TLAB_START}];
            sub_u64 $d5, $d5, $d6;
            ld_global_u64 $d7, [$d3 + {TLAB_ALLOC_INFO}];
            atomic_add_global_u64 $d8, [$d7 + {ALLOC_POOL_NEXT}], {TLAB_BYTES};
            ld_global_u64 $d9, [$d7 + {ALLOC_POOL_END}];
            cmp_lt_b1_u64 $c0, $d8, $d9;
            cmov_b64 $d8, $c0, $d8, 0;
            not_b1 $c0, $c0;
            cbr $c0, @Publish;
            atomic_add_global_u64 $d6, [$d7 + {ALLOC_EDEN_TOP}], $d5;
            add_u64 $d5, $d6, $d5;
            st_global_u64 $d6, [$d8 + {TLAB_START}];
            st_global_u64 $d6, [$d8 + {TLAB_TOP}];
            st_global_u64 $d6, [$d8 + {TLAB_ORIGINAL_TOP}];
            st_global_u64 $d5, [$d8 + {TLAB_END}];
            st_global_u64 $d7, [$d8 + {TLAB_ALLOC_INFO}];
            @Publish:
            st_global_rel_u64 $d8, [$d2];
            @Spin:
            ld_global_acq_u64 $d4, [$d2];
            cmp_eq_b1_u64 $c0, $d4, $d3;
            cbr $c0, @Spin;
            brn @Retry;
            @Allocated:
            """;

    private static final Pattern CONSTANT = Pattern.compile("\\{([A-Z_]+)}");

    private Graal() {}

    static Method method(Class<?> owner, String name) {
        return Arrays.stream(owner.getDeclaredMethods())
                .filter(method -> method.getName().equals(name))
                .findAny()
                .orElseThrow();
    }

    static int offset(Class<?> owner, String name) {
        return MethodAbi.fieldOffset(field(owner, name));
    }

    /** A kernel whose references are in {@code $d0} and up, with the id in {@code $s0}. */
    static String hsail(String comment, int references, String extra, String body) {
        StringBuilder parameters = new StringBuilder();
        StringBuilder loads = new StringBuilder();
        for (int i = 0; i < references; i++) {
            parameters.append(i == 0 ? "" : ", ").append("align 8 kernarg_u64 %_arg" + i);
            loads.append("ld_kernarg_u64 $d" + i + ", [%_arg" + i + "];\n");
        }
        String text = "version 0:95: $full : $large;\n// " + comment + "\nkernel &run (" + parameters + extra + ") {\n"
                + loads + "workitemabsid_u32 $s0, 0;\n" + body + "};\n";
        return CONSTANT.matcher(text).replaceAll(name -> String.valueOf(constant(name.group(1))));
    }

    /** The body jumps to {@code @L_Deopt}, which saves {@code $s0}, {@code $s1}, {@code $d0} and one stack slot. */
    static String deoptimizing(int references, String poll, String body) {
        return hsail("ours", references, ", kernarg_u64 %_deoptInfo", """
                align 8 spill_u8 %spillseg[8];
                ld_kernarg_u64 $d20, [%_deoptInfo];
                """ + poll + """
                cmp_ne_b1_s32 $c0, $s34, 0;
                cbr $c0, @LHandleDeoptInProgress;
                """ + body + """
                @LHandleDeoptInProgress:
                ld_global_u64 $d19, [$d20 + {NEVER_RAN_ARRAY}];
                cvt_u64_u32 $d18, $s0;
                add_u64 $d19, $d19, $d18;
                st_global_u8 1, [$d19];
                ret;
                @L_Deopt:
                st_global_rel_u32 1, [$d20 + {DEOPT_OCCURRED}];
                atomic_add_global_u32 $s34, [$d20 + {DEOPT_NEXT_INDEX}], 1;
                cmp_lt_b1_s32 $c0, $s34, {ASSUMED_SLOTS};
                cbr $c0, @L_StoreDeopt;
                not_b32 $s34, $s0;
                st_global_rel_u32 $s34, [$d20 + {DEOPT_OCCURRED}];
                ret;
                @L_StoreDeopt:
                cvt_u64_u32 $d19, $s34;
                mad_u64 $d19, $d19, 40, $d20;
                add_u64 $d19, $d19, {SLOTS};
                st_global_u32 $s0, [$d19 + {SLOT_WORK_ITEM}];
                st_global_u32 $s32, [$d19 + {SLOT_ACTION_AND_REASON}];
                st_global_u32 $s33, [$d19 + {FRAME_DEOPT_ID}];
                st_global_u32 0x10102, [$d19 + {FRAME_S_COUNT}];
                st_global_u32 $s0, [$d19 + 16];
                st_global_u32 $s1, [$d19 + 20];
                st_global_u64 $d0, [$d19 + 24];
                ld_spill_u64 $d18, [%spillseg][0];
                st_global_u64 $d18, [$d19 + 32];
                ret;
                """);
    }

    private static Field field(Class<?> owner, String name) {
        try {
            return owner.getDeclaredField(name);
        } catch (NoSuchFieldException e) {
            throw new AssertionError(e);
        }
    }

    private static int constant(String name) {
        try {
            return field(MethodAbi.class, name).getInt(null);
        } catch (IllegalAccessException e) {
            throw new AssertionError(e);
        }
    }
}
