import dev.sunda.DeoptimizationReason;
import dev.sunda.MethodAbi;
import java.util.Locale;

/** Emits a kernel that maps an expression over an array. It bets on 32 bits, and deoptimizes where that loses. */
final class PtxBackend {
    static final String KERNEL = "map";

    private static final int DEOPT_ID = 1;
    private static final int S_REGISTERS = 2;
    private static final int D_REGISTERS = 1;

    /** The frame's size, the length of an entry, and one entry: at the only site, $d0 is a reference. */
    static final int[] OOP_MAP = {S_REGISTERS | D_REGISTERS << 8, 2, DEOPT_ID, 0b1};

    private final StringBuilder ptx = new StringBuilder();
    private int registers;

    private PtxBackend() {}

    static String compile(Expression expression) {
        PtxBackend backend = new PtxBackend();
        backend.enter();
        backend.leave(backend.value(expression));
        backend.saveFrame();
        return backend.ptx + "}\n";
    }

    private void emit(String format, Object... operands) {
        ptx.append(String.format(Locale.ROOT, format, operands)).append('\n');
    }

    private void enter() {
        emit(".version 8.0\n.target sm_75\n.address_size 64");
        emit(".visible .entry %s(.param .u64 p0, .param .u64 p1, .param .u64 deoptInfo) {", KERNEL);
        emit(".reg .pred fails; .reg .b32 id, x, r<3>; .reg .b64 inputs, results, info, wide, d;");
        emit("ld.param.u64 inputs, [p0]; ld.param.u64 results, [p1]; ld.param.u64 info, [deoptInfo];");
        emit("mov.u32 r0, %%ctaid.x; mov.u32 r1, %%ntid.x; mov.u32 r2, %%tid.x; mad.lo.u32 id, r0, r1, r2;");
        emit("ld.global.u32 r0, [inputs + %d]; setp.ge.u32 fails, id, r0; @fails ret;", MethodAbi.ARRAY_LENGTH);
        emit("mad.wide.u32 d, id, 4, inputs; ld.global.s32 x, [d + %d];", MethodAbi.ARRAY_DATA);
    }

    /** Gives the register that holds the value. */
    private String value(Expression expression) {
        if (expression instanceof Expression.Variable) {
            return "x";
        }
        String result = "v" + registers++;
        emit(".reg .b32 %s;", result);
        if (expression instanceof Expression.Constant constant) {
            emit("mov.s32 %s, %d;", result, constant.value());
        } else if (expression instanceof Expression.Binary binary) {
            operate(result, binary.operator(), value(binary.left()), value(binary.right()));
        }
        return result;
    }

    private void operate(String result, char operator, String left, String right) {
        emit("cvt.s64.s32 wide, %s; cvt.s64.s32 d, %s;", left, right);
        switch (operator) {
            case '+' -> emit("add.s64 wide, wide, d;");
            case '-' -> emit("sub.s64 wide, wide, d;");
            case '*' -> emit("mul.lo.s64 wide, wide, d;");
            default -> emit("setp.eq.s64 fails, d, 0; @fails bra deoptimize; div.s64 wide, wide, d;");
        }
        emit("cvt.u32.u64 %1$s, wide; cvt.s64.s32 d, %1$s;", result);
        emit("setp.ne.s64 fails, d, wide; @fails bra deoptimize;");
    }

    private void leave(String value) {
        emit("cvt.s64.s32 wide, %s; mad.wide.u32 d, id, 8, results;", value);
        emit("st.global.s64 [d + %d], wide; ret;", MethodAbi.ARRAY_DATA);
    }

    /** Claims a slot of the record, and saves x as $s0 and the array of results as $d0. */
    private void saveFrame() {
        emit("deoptimize: st.global.u32 [info + %d], 1;", MethodAbi.DEOPT_OCCURRED);
        emit("atom.global.add.u32 r0, [info + %d], 1;", MethodAbi.DEOPT_NEXT_INDEX);
        emit("ld.global.u32 r1, [info + %d]; mad.wide.u32 d, r0, r1, info;", MethodAbi.DEOPT_SPAN);
        save("u32", MethodAbi.SLOT_WORK_ITEM, "id");
        save("s32", MethodAbi.SLOT_ACTION_AND_REASON, DeoptimizationReason.ARITHMETIC.code());
        save("u32", MethodAbi.FRAME_DEOPT_ID, DEOPT_ID);
        save("u8", MethodAbi.FRAME_S_COUNT, S_REGISTERS);
        save("u8", MethodAbi.FRAME_D_COUNT, D_REGISTERS);
        save("u16", MethodAbi.FRAME_STACK_COUNT, 0);
        save("s32", MethodAbi.FRAME_REGISTERS, "x");
        save("u64", MethodAbi.FRAME_REGISTERS + Integer.BYTES * S_REGISTERS, "results");
        emit("ret;");
    }

    private void save(String type, int offset, Object value) {
        emit("st.global.%s [d + %d], %s;", type, MethodAbi.SLOTS + offset, value);
    }
}
