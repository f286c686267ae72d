//! A program's tree as PTX.

use std::fmt::Debug;

use super::program::*;

pub fn ptx(program: &Program) -> String {
    let (grid, scalars) = (program.grid, program.scalars);
    let mut text = format!(
        "// {:?} blocks of {:?}, scalars {scalars:?}, {} bytes of output\n\
         .version 8.0\n.target sm_80\n.address_size 64\n",
        grid.blocks, grid.block, program.output_bytes
    );
    let mut functions = String::new();
    for (index, function) in program.functions.iter().enumerate() {
        let next = function.registers.len();
        let mut printer = Printer { program, index, next, text: String::new(), loops: Vec::new() };
        printer.function(function);
        if index > 0 {
            text += &format!("{};\n", signature(&format!("f{index}")));
        }
        functions += &printer.text;
    }
    if functions.contains("table") {
        let table = initial_contents(Space::Constant, program.bytes(Space::Constant));
        let words = join(table.iter().map(u32::to_string));
        text += &format!(".const .align 16 .u32 table[] = {{{words}}};\n");
    }
    if program.shared_bytes > 0 {
        text += &format!(".shared .align 16 .b8 tile[{}];\n", program.shared_bytes);
    }
    text + &functions
}

const PARAMETERS: &str =
    "(.param .u64 input, .param .u64 output, .param .u32 s0, .param .u32 s1, .param .u32 s2)";

fn signature(name: &str) -> String {
    format!(".func (.param .u32 hash) {name}{PARAMETERS}")
}

fn join(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

fn lowercase(word: impl Debug) -> String {
    format!("{word:?}").to_lowercase()
}

fn name(register: Register) -> String {
    let class = match register.bits {
        1 => "p",
        16 => "h",
        32 => "r",
        _ => "d",
    };
    format!("%{class}{}", register.index)
}

fn untyped(bits: u32) -> String {
    if bits == 1 { "pred".to_owned() } else { format!("b{bits}") }
}

fn typed(bits: u32, sign: Sign) -> String {
    format!("{}{bits}", if sign == Sign::Signed { 's' } else { 'u' })
}

fn instruction(operator: Operator, sign: Sign, bits: u32) -> String {
    match operator {
        Operator::Mul => format!("mul.lo.{}", typed(bits, sign)),
        Operator::And | Operator::Or | Operator::Xor | Operator::Shl => {
            format!("{}.{}", lowercase(operator), untyped(bits))
        }
        _ => format!("{}.{}", lowercase(operator), typed(bits, sign)),
    }
}

fn state_space(space: Space) -> &'static str {
    [".global", ".global", ".shared", ".const", ".local"][space as usize]
}

/// A register, or a vector of them.
fn elements(names: Vec<String>) -> String {
    if names.len() == 1 { join(names) } else { format!("{{{}}}", join(names)) }
}

macro_rules! emit {
    ($printer:ident, $($format:tt)*) => {{
        let line = format!($($format)*);
        $printer.text += &format!("\t{line};\n");
    }};
}

struct Printer<'p> {
    program: &'p Program,
    /// Of the function.
    index: usize,
    text: String,
    /// Numbers temporaries and labels.
    next: usize,
    /// The labels for `Break` and `Continue`.
    loops: Vec<[String; 2]>,
}

impl Printer<'_> {
    fn function(&mut self, function: &Function) {
        emit!(self, "ld.param.u64 %input, [input]; ld.param.u64 %output, [output]");
        for (index, &register) in Register::SCALARS.iter().enumerate() {
            emit!(self, "ld.param.u32 {}, [s{index}]", name(register));
        }
        let registers = &function.registers[Register::SCALARS.len()..];
        let start = self.text.len();
        if function.has_locals {
            for index in 0..self.program.bytes(Space::Local) / 4 {
                let value = (index + 1).wrapping_mul(Space::Local.filler());
                emit!(self, "st.local.u32 [frame+{}], {value}", 4 * index);
            }
        }
        if self.index == 0 && self.program.shared_bytes > 0 {
            self.fill_shared();
        }
        self.body(&function.body, "");
        self.statement(&Statement::Return, "");
        let body = self.text.split_off(start);
        let words: Vec<&str> = body.split(|c: char| !c.is_alphanumeric() && c != '%').collect();
        for &register in registers.iter().filter(|&&register| words.contains(&&*name(register))) {
            emit!(self, "mov.{} {}, 0", untyped(register.bits), name(register));
        }
        let (count, bytes) = (self.next, self.program.bytes(Space::Local));
        let head = match self.index {
            0 => format!(".visible .entry random{PARAMETERS}"),
            index => signature(&format!("f{index}")),
        };
        let locals = if function.has_locals {
            format!("\t.local .align 16 .b8 frame[{bytes}];\n")
        } else {
            String::new()
        };
        self.text = format!(
            "{head}\n{{\n\t.reg .pred %p<{count}>; .reg .b16 %h<{count}>; .reg .b32 %r<{count}>; \
             .reg .b64 %d<{count}>, %input, %output;\n{locals}{}{body}}}\n",
            self.text
        );
    }

    fn fill_shared(&mut self) {
        let (words, filler) = (self.program.shared_bytes / 4, Space::Shared.filler());
        let ([x, y, _], threads) = (self.program.grid.block, self.program.grid.threads_per_block());
        self.text += &format!(
            "\t{{ .reg .b32 i, t, v; .reg .pred done;
\tmov.u32 i, %tid.z; mov.u32 t, %tid.y; mad.lo.u32 i, i, {y}, t; mov.u32 t, %tid.x; mad.lo.u32 i, i, {x}, t;
FILL:\tsetp.ge.u32 done, i, {words}; @done bra FILLED;
\tmov.u32 t, tile; mad.lo.u32 t, i, 4, t; mad.lo.u32 v, i, {filler}, {filler}; st.shared.u32 [t], v;
\tadd.u32 i, i, {threads}; bra FILL;
FILLED:\tbarrier.sync 0; }}\n"
        );
    }

    fn temporary(&mut self, bits: u32) -> String {
        self.next += 1;
        name(Register { index: self.next - 1, bits })
    }

    fn new_label(&mut self) -> String {
        self.next += 1;
        format!("L{}", self.next)
    }

    fn place(&mut self, label: &str) {
        self.text += &format!("{label}:\n");
    }

    /// `guard` is empty, or a predicate for statements that end in one instruction with an effect.
    fn body(&mut self, body: &[Statement], guard: &str) {
        body.iter().for_each(|statement| self.statement(statement, guard));
    }

    fn statement(&mut self, statement: &Statement, guard: &str) {
        match statement {
            Statement::Assign(register, value) => {
                let value = self.value(value);
                emit!(self, "{guard}mov.{} {}, {value}", untyped(register.bits), name(*register));
            }
            Statement::Load(access, sign, registers) => {
                let (modifiers, address) = self.access(access);
                let targets = elements(registers.iter().copied().map(name).collect());
                emit!(
                    self,
                    "{guard}ld{modifiers}.{} {targets}, {address}",
                    typed(8 * access.bytes, *sign)
                );
            }
            Statement::Store(access, values) => {
                let (modifiers, address) = self.access(access);
                let values = elements(values.iter().map(|value| self.value(value)).collect());
                emit!(self, "{guard}st{modifiers}.u{} {address}, {values}", 8 * access.bytes);
            }
            Statement::Atomic(access, operator, sign, value, result) => {
                let ((modifiers, address), operand) = (self.access(access), self.operand(value));
                let operation =
                    format!("{modifiers}.{}", instruction(*operator, *sign, value.bits));
                match result {
                    Some(old) => {
                        emit!(self, "{guard}atom{operation} {}, {address}, {operand}", name(*old))
                    }
                    None => emit!(self, "{guard}red{operation} {address}, {operand}"),
                }
            }
            Statement::If(condition, arms, predicated) => {
                self.conditional(condition, arms, *predicated)
            }
            Statement::Loop(repeated) => self.repeat(repeated),
            Statement::Break(depth) | Statement::Continue(depth) => {
                // Shrinking may take away the loop of a jump that no thread reaches.
                let Some(labels) = self.loops.iter().nth_back(*depth) else { return };
                emit!(
                    self,
                    "{guard}bra {}",
                    labels[usize::from(matches!(statement, Statement::Continue(_)))]
                );
            }
            Statement::Return if self.index > 0 => {
                emit!(self, "st.param.u32 [hash], {}; ret", name(Register::HASH));
            }
            Statement::Return => emit!(self, "ret"),
            Statement::Exit => emit!(self, "{guard}exit"),
            Statement::Switch(index, arms, runs_on) => {
                let (index, table, end) = (self.value(index), self.new_label(), self.new_label());
                let labels: Vec<String> = arms.iter().map(|_| self.new_label()).collect();
                emit!(
                    self,
                    "{table}: .branchtargets {}; brx.idx {index}, {table}",
                    labels.join(", ")
                );
                for (label, arm) in labels.iter().zip(arms) {
                    self.place(label);
                    self.body(arm, "");
                    if !runs_on {
                        emit!(self, "bra {end}");
                    }
                }
                self.place(&end);
            }
            Statement::Maze(maze) => self.maze(maze),
            Statement::Call { functions, condition, scalars, result } => {
                self.call(*functions, condition.as_ref(), scalars, *result);
            }
            Statement::Barrier(None) => emit!(self, "{guard}barrier.sync 0"),
            Statement::Barrier(Some((condition, result))) => {
                let condition = self.value(condition);
                emit!(self, "{guard}barrier.red.popc.u32 {}, 1, {condition}", name(*result));
            }
            Statement::Warp { collective, members, operands, result } => {
                let mut all = vec![name(*result), self.value(&operands[0])];
                let operation = match *collective {
                    Collective::Shuffle(mode, width) => {
                        let clamp =
                            (32 - width) << 8 | if mode == ShuffleMode::Up { 0 } else { 31 };
                        all.extend([self.operand(&operands[1]), clamp.to_string()]);
                        format!("shfl.sync.{}.b32", lowercase(mode))
                    }
                    Collective::Ballot => "vote.sync.ballot.b32".to_owned(),
                    Collective::Any => "vote.sync.any.pred".to_owned(),
                    Collective::All => "vote.sync.all.pred".to_owned(),
                    Collective::Match => format!("match.any.sync.b{}", operands[0].bits),
                    Collective::Reduce(operator, sign) => {
                        format!("redux.sync.{}", instruction(operator, sign, 32))
                    }
                };
                let members = self.operand(members);
                emit!(self, "{guard}{operation} {}, {members}", join(all));
            }
        }
    }

    fn conditional(
        &mut self,
        condition: &Expression,
        [then, otherwise]: &[Vec<Statement>; 2],
        predicated: bool,
    ) {
        use Statement::*;
        let (value, predicate) = (self.value(condition), self.temporary(1));
        emit!(self, "mov.pred {predicate}, {value}");
        let is_compound = |s: &Statement| {
            matches!(s, If(..) | Loop(_) | Switch(..) | Maze(_) | Call { .. } | Return)
        };
        if predicated && !then.iter().chain(otherwise).any(is_compound) {
            self.body(then, &format!("@{predicate} "));
            return self.body(otherwise, &format!("@!{predicate} "));
        }
        let skip = self.new_label();
        emit!(self, "@!{predicate} bra {skip}");
        self.body(then, "");
        if otherwise.is_empty() {
            return self.place(&skip);
        }
        let end = self.new_label();
        emit!(self, "bra {end}");
        self.place(&skip);
        self.body(otherwise, "");
        self.place(&end);
    }

    fn repeat(&mut self, repeated: &Loop) {
        let [top, step, end] = [(); 3].map(|()| self.new_label());
        self.place(&top);
        if repeated.tests_first {
            let condition = self.value(&repeated.condition);
            emit!(self, "@!{condition} bra {end}");
        }
        self.loops.push([end.clone(), step.clone()]);
        self.body(&repeated.body, "");
        self.place(&step);
        self.body(&repeated.step, "");
        self.loops.pop();
        let guard = if repeated.tests_first {
            String::new()
        } else {
            format!("@{} ", self.value(&repeated.condition))
        };
        emit!(self, "{guard}bra {top}");
        self.place(&end);
    }

    fn maze(&mut self, maze: &Maze) {
        let labels: Vec<String> = (0..=maze.rooms.len()).map(|_| self.new_label()).collect();
        let (fuel, way_out) = (name(maze.fuel), &labels[maze.rooms.len()]);
        emit!(self, "mov.u32 {fuel}, {}", maze.steps);
        for (room, label) in maze.rooms.iter().zip(&labels) {
            self.place(label);
            self.body(&room.body, "");
            let (condition, empty) = (self.value(&room.condition), self.temporary(1));
            let [yes, no] = room.doors.map(|door| &labels[door]);
            emit!(
                self,
                "sub.u32 {fuel}, {fuel}, 1; setp.eq.u32 {empty}, {fuel}, 0; @{empty} bra {way_out}"
            );
            emit!(self, "@{condition} bra {yes}; bra {no}");
        }
        self.place(way_out);
    }

    fn call(
        &mut self,
        [first, second]: [usize; 2],
        condition: Option<&Expression>,
        scalars: &[Expression; 3],
        result: Register,
    ) {
        let [a, b, c] = scalars.each_ref().map(|scalar| self.value(scalar));
        let (mut target, mut prototype) = (format!("f{first}"), String::new());
        if let Some(condition) = condition {
            let (condition, other, label) =
                (self.value(condition), self.temporary(64), self.new_label());
            target = self.temporary(64);
            emit!(self, "mov.u64 {target}, f{first}; mov.u64 {other}, f{second}");
            emit!(self, "selp.b64 {target}, {target}, {other}, {condition}");
            emit!(
                self,
                "{label}: .callprototype (.param .u32 _) _ (.param .u64 _, .param .u64 _, .param .u32 _, .param .u32 _, .param .u32 _)"
            );
            prototype = format!(", {label}");
        }
        emit!(
            self,
            "{{ .param .u64 a0; .param .u64 a1; .param .u32 a2; .param .u32 a3; .param .u32 a4; .param .u32 back"
        );
        emit!(self, "st.param.u64 [a0], %input; st.param.u64 [a1], %output");
        emit!(self, "st.param.u32 [a2], {a}; st.param.u32 [a3], {b}; st.param.u32 [a4], {c}");
        emit!(self, "call (back), {target}, (a0, a1, a2, a3, a4){prototype}");
        self.text += &format!("\tld.param.u32 {}, [back]; }}\n", name(result));
    }

    /// The instruction's modifiers and its address operand.
    fn access(&mut self, access: &Access) -> (String, String) {
        let volatile = if access.volatile { ".volatile" } else { "" };
        let vector = if access.count > 1 { format!(".v{}", access.count) } else { String::new() };
        let modifiers = format!("{volatile}{}{vector}", access.space.map_or("", state_space));
        (modifiers, format!("[{}+{}]", self.value(&access.address), access.displacement))
    }

    /// A register or an immediate.
    fn operand(&mut self, expression: &Expression) -> String {
        match expression.kind {
            Kind::Constant(value) if expression.bits > 1 => format!("{value:#x}"),
            _ => self.value(expression),
        }
    }

    /// A register.
    fn value(&mut self, expression: &Expression) -> String {
        let (bits, operands) = (expression.bits, &expression.operands);
        if let Kind::Register(register) = expression.kind {
            return name(register);
        }
        let mut sources: Vec<String> =
            operands.iter().take(1).map(|first| self.value(first)).collect();
        let takes_immediates = expression.kind != Kind::FloatSum;
        for later in operands.iter().skip(1) {
            sources.push(if takes_immediates { self.operand(later) } else { self.value(later) });
        }
        let (result, list, any) = (self.temporary(bits), sources.join(", "), untyped(bits));
        let special = |register: &str, axis: usize| {
            format!("mov.u32 {result}, %{register}.{}", ["x", "y", "z"][axis])
        };
        let line = match expression.kind {
            Kind::Register(_) => unreachable!("it needs no instruction"),
            Kind::Constant(value) => format!("mov.{any} {result}, {value:#x}"),
            Kind::ThreadId(axis) => special("tid", axis),
            Kind::BlockSize(axis) => special("ntid", axis),
            Kind::BlockId(axis) => special("ctaid", axis),
            Kind::GridSize(axis) => special("nctaid", axis),
            Kind::LaneId => format!("mov.u32 {result}, %laneid"),
            Kind::Base { space, generic } => {
                let symbol = ["%input", "%output", "tile", "table", "frame"][space as usize];
                let address = format!("mov.u{bits} {result}, {symbol}");
                match (state_space(space), generic) {
                    (".global", false) => format!("cvta.to.global.u64 {result}, {symbol}"),
                    (".global", true) | (_, false) => address,
                    (named, true) => format!("{address}; cvta{named}.u64 {result}, {result}"),
                }
            }
            Kind::Binary(operator, sign) => {
                format!("{} {result}, {list}", instruction(operator, sign, bits))
            }
            Kind::Compare(relation, sign) => {
                format!(
                    "setp.{}.{} {result}, {list}",
                    lowercase(relation),
                    typed(operands[0].bits, sign)
                )
            }
            Kind::Convert(from, sign) => {
                format!("cvt.{}.{} {result}, {list}", typed(bits, sign), typed(from, sign))
            }
            Kind::WideProduct(sign) => {
                format!("mul.wide.{} {result}, {list}", typed(bits / 2, sign))
            }
            Kind::FloatSum => format!(
                "{{ .reg .f32 x, y; cvt.rn.f32.s32 x, {}; cvt.rn.f32.s32 y, {}; add.rn.f32 x, x, y; mov.b32 {result}, x; }}",
                sources[0], sources[1]
            ),
            Kind::Not => format!("not.{any} {result}, {list}"),
            Kind::Select => format!("selp.{any} {result}, {list}"),
        };
        self.text += &format!("\t{line}{}\n", if takes_immediates { ";" } else { "" });
        result
    }
}
