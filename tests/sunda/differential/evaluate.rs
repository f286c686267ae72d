//! Runs a program's tree, one block at a time, over lists of active threads.

use std::collections::HashSet;
use std::mem::take;

use super::memory::{Accessor, Memory, Way};
use super::program::*;

const MOST_ITERATIONS: u32 = 12;
const DEEPEST_CALL: u32 = 6;

/// The statements whose outcome is undefined, by address.
pub type Offenders = HashSet<*const Statement>;

/// The final contents of the input and the output, each as far as it is used.
pub type Buffers = [Vec<u8>; 2];

pub fn run(program: &Program) -> Result<Buffers, Offenders> {
    let memories = Space::ALL.map(|space| Memory::new(space, program.bytes(space)));
    let (shared, offenders) = (memories[Space::Shared as usize].clone(), Offenders::new());
    let mut machine =
        Machine { program, memories, block: 0, phase: 0, live: Vec::new(), offenders };
    let threads = program.grid.threads_per_block() as usize;
    for block in 0..program.grid.block_count() as u32 {
        machine.memories[Space::Shared as usize] = shared.clone();
        (machine.block, machine.live) = (block, vec![true; threads]);
        machine.phase += 1;
        let arguments: Vec<_> =
            (0..threads).map(|thread| (thread, program.scalars.map(u64::from))).collect();
        machine.call(0, &arguments, 0);
    }
    let buffers =
        [Space::Input, Space::Output].map(|space| machine.memories[space as usize].used());
    if machine.offenders.is_empty() { Ok(buffers) } else { Err(machine.offenders) }
}

/// Deletes offenders until there are none.
pub fn repair(program: &mut Program) -> Buffers {
    fn delete(body: &mut Vec<Statement>, offenders: &Offenders) {
        let doomed: Vec<bool> = body.iter().map(|s| offenders.contains(&&raw const *s)).collect();
        body.iter_mut().flat_map(Statement::bodies).for_each(|inner| delete(inner, offenders));
        let mut doomed = doomed.into_iter();
        body.retain(|_| doomed.next() == Some(false));
    }
    loop {
        match run(program) {
            Ok(buffers) => return buffers,
            Err(offenders) => {
                program.functions.iter_mut().for_each(|f| delete(&mut f.body, &offenders))
            }
        }
    }
}

type Threads = Vec<usize>;

struct Machine<'p> {
    program: &'p Program,
    memories: [Memory; 5],
    block: u32,
    phase: u32,
    live: Vec<bool>,
    offenders: Offenders,
}

/// One call, for all threads that make it.
struct Frame {
    registers: Vec<Vec<u64>>,
    locals: Vec<Option<Memory>>,
    /// The threads that have left each enclosing loop, and those that wait for its next round.
    loops: Vec<(Threads, Threads)>,
    depth: u32,
}

impl Frame {
    fn set(&mut self, thread: usize, register: Register, value: u64) {
        self.registers[thread][register.index] = value & mask(register.bits);
    }
}

impl Machine<'_> {
    fn call(&mut self, function: usize, arguments: &[(usize, [u64; 3])], depth: u32) -> Frame {
        let (function, threads) = (&self.program.functions[function], self.live.len());
        let (registers, locals) = (vec![Vec::new(); threads], vec![None; threads]);
        let mut frame = Frame { registers, locals, loops: Vec::new(), depth };
        for (thread, scalars) in arguments {
            frame.registers[*thread] = scalars.to_vec();
            frame.registers[*thread].resize(function.registers.len(), 0);
        }
        self.body(&mut frame, &function.body, arguments.iter().map(|pair| pair.0).collect());
        frame
    }

    /// Gives the threads that reach the end.
    fn body(&mut self, frame: &mut Frame, body: &[Statement], mut active: Threads) -> Threads {
        for statement in body {
            if active.is_empty() || self.offenders.contains(&&raw const *statement) {
                continue;
            }
            match self.statement(frame, statement, &active) {
                Some(remaining) => active = remaining,
                None => drop(self.offenders.insert(statement)),
            }
        }
        active
    }

    fn statement(
        &mut self,
        frame: &mut Frame,
        statement: &Statement,
        active: &Threads,
    ) -> Option<Threads> {
        match statement {
            Statement::Assign(register, value) => {
                for &thread in active {
                    frame.set(thread, *register, self.value(frame, thread, value)?);
                }
            }
            Statement::Load(..) | Statement::Store(..) | Statement::Atomic(..) => {
                active.iter().try_for_each(|&thread| self.access(frame, thread, statement))?;
            }
            Statement::If(condition, [then, otherwise], _) => {
                let [yes, no] = self.split(frame, active, condition)?;
                return Some(
                    [self.body(frame, then, yes), self.body(frame, otherwise, no)].concat(),
                );
            }
            Statement::Loop(repeated) => {
                frame.loops.push(Default::default());
                let finished = self.repeat(frame, repeated, active.clone());
                let (left, _) = frame.loops.pop()?;
                return Some([left, finished?].concat());
            }
            Statement::Break(depth) | Statement::Continue(depth) => {
                let (left, waiting) = frame.loops.iter_mut().nth_back(*depth)?;
                if matches!(statement, Statement::Break(_)) { left } else { waiting }
                    .extend(active);
                return Some(Vec::new());
            }
            Statement::Return if frame.depth > 0 => return Some(Vec::new()),
            Statement::Return | Statement::Exit => {
                active.iter().for_each(|&thread| self.live[thread] = false);
                return Some(Vec::new());
            }
            Statement::Switch(index, arms, runs_on) => {
                let mut entering = vec![Vec::new(); arms.len()];
                for &thread in active {
                    entering.get_mut(self.value(frame, thread, index)? as usize)?.push(thread);
                }
                let mut done = Vec::new();
                for (arm, mut threads) in arms.iter().zip(entering) {
                    threads.extend(if *runs_on { take(&mut done) } else { Vec::new() });
                    done.extend(self.body(frame, arm, threads));
                }
                return Some(done);
            }
            Statement::Maze(maze) => return self.walk(frame, maze, active),
            Statement::Call { functions, condition, scalars, result } => {
                let groups = match condition {
                    Some(condition) => self.split(frame, active, condition)?,
                    None => [active.clone(), Vec::new()],
                };
                (frame.depth < DEEPEST_CALL).then_some(())?;
                for (&function, group) in functions.iter().zip(groups) {
                    let mut arguments = Vec::new();
                    for &thread in &group {
                        let [a, b, c] = scalars.each_ref().map(|s| self.value(frame, thread, s));
                        arguments.push((thread, [a?, b?, c?]));
                    }
                    let callee = self.call(function, &arguments, frame.depth + 1);
                    for thread in group {
                        frame.set(thread, *result, callee.registers[thread][Register::HASH.index]);
                    }
                }
                return Some(active.iter().copied().filter(|&thread| self.live[thread]).collect());
            }
            Statement::Barrier(count) => {
                (active.len() == self.live.iter().filter(|&&live| live).count()).then_some(())?;
                self.phase += 1;
                if let Some((condition, result)) = count {
                    let [yes, _] = self.split(frame, active, condition)?;
                    active.iter().for_each(|&thread| frame.set(thread, *result, yes.len() as u64));
                }
            }
            Statement::Warp { collective, members, operands, result } => {
                let mut lanes = vec![None; self.live.len().next_multiple_of(32)];
                for &thread in active {
                    let value = |expression| self.value(frame, thread, expression);
                    lanes[thread] =
                        Some([value(members)?, value(&operands[0])?, value(operands.last()?)?]);
                }
                for &thread in active {
                    let first = thread / 32 * 32;
                    let value = collect(
                        *collective,
                        &lanes[first..][..32],
                        &self.live[first..],
                        thread % 32,
                    )?;
                    frame.set(thread, *result, value);
                }
            }
        }
        Some(active.clone())
    }

    /// Gives the threads whose condition fails.
    fn repeat(
        &mut self,
        frame: &mut Frame,
        repeated: &Loop,
        mut active: Threads,
    ) -> Option<Threads> {
        let mut finished = Vec::new();
        for round in 0..=MOST_ITERATIONS {
            if round > 0 || repeated.tests_first {
                let [yes, no] = self.split(frame, &active, &repeated.condition)?;
                finished.extend(no);
                active = yes;
            }
            if active.is_empty() {
                return Some(finished);
            }
            active = self.body(frame, &repeated.body, active);
            active.append(&mut frame.loops.last_mut()?.1);
            active = self.body(frame, &repeated.step, active);
        }
        None
    }

    fn walk(&mut self, frame: &mut Frame, maze: &Maze, active: &Threads) -> Option<Threads> {
        let way_out = maze.rooms.len();
        let mut waiting = vec![Vec::new(); way_out + 1];
        waiting[0] = active.clone();
        for _ in 0..maze.steps {
            let mut next = vec![Vec::new(); way_out];
            next.push(take(&mut waiting[way_out]));
            for (room, threads) in maze.rooms.iter().zip(waiting) {
                let threads = self.body(frame, &room.body, threads);
                for (door, group) in
                    room.doors.into_iter().zip(self.split(frame, &threads, &room.condition)?)
                {
                    next[door].extend(group);
                }
            }
            waiting = next;
        }
        Some(waiting.concat())
    }

    fn split(
        &self,
        frame: &Frame,
        active: &Threads,
        condition: &Expression,
    ) -> Option<[Threads; 2]> {
        let mut groups = [Vec::new(), Vec::new()];
        for &thread in active {
            groups[1 - self.value(frame, thread, condition)? as usize].push(thread);
        }
        Some(groups)
    }

    fn access(&mut self, frame: &mut Frame, thread: usize, statement: &Statement) -> Option<()> {
        let number = |bytes: &[u8]| bytes.iter().rfold(0, |n, &byte| n << 8 | u64::from(byte));
        match statement {
            Statement::Load(access, sign, registers) => {
                let bytes = self.touch(frame, thread, access, |_| Way::Read)?.to_vec();
                for (&register, element) in
                    registers.iter().zip(bytes.chunks(access.bytes as usize))
                {
                    frame.set(
                        thread,
                        register,
                        extend(number(element), 8 * access.bytes, *sign) as u64,
                    );
                }
            }
            Statement::Store(access, values) => {
                let mut bytes = Vec::new();
                for value in values {
                    bytes.extend(
                        &self.value(frame, thread, value)?.to_le_bytes()[..access.bytes as usize],
                    );
                }
                self.touch(frame, thread, access, |index| Way::Write(bytes[index]))?
                    .copy_from_slice(&bytes);
            }
            Statement::Atomic(access, operator, sign, value, result) => {
                let (operand, size) = (self.value(frame, thread, value)?, access.bytes as u8);
                let way = if result.is_some() {
                    Way::Alone
                } else {
                    Way::Combine(*operator, *sign, size)
                };
                let place = self.touch(frame, thread, access, |_| way)?;
                let old = number(place);
                let new = binary(*operator, *sign, value.bits, old, operand)?;
                place.copy_from_slice(&new.to_le_bytes()[..size.into()]);
                result.iter().for_each(|&register| frame.set(thread, register, old));
            }
            _ => unreachable!("it is no access"),
        }
        Some(())
    }

    fn touch<'a>(
        &'a mut self,
        frame: &'a mut Frame,
        thread: usize,
        access: &Access,
        way: impl Fn(usize) -> Way,
    ) -> Option<&'a mut [u8]> {
        let bits = access.address.bits;
        let address = self.value(frame, thread, &access.address)?;
        let address = address.wrapping_add(access.displacement as u64) & mask(bits);
        let space = *Space::ALL.get((address >> (bits - 4)).wrapping_sub(1) as usize)?;
        let is_writable = !matches!(space, Space::Input | Space::Constant);
        (access.space.is_none_or(|named| named == space) && (is_writable || way(0) == Way::Read))
            .then_some(())?;
        let memory = &mut self.memories[space as usize];
        let memory = match space {
            Space::Local => frame.locals[thread].get_or_insert_with(|| memory.clone()),
            _ => memory,
        };
        let who = Accessor { block: self.block, thread: thread as u32, phase: self.phase };
        memory.touch(address - base(space, bits), (access.bytes * access.count) as usize, who, way)
    }

    fn value(&self, frame: &Frame, thread: usize, expression: &Expression) -> Option<u64> {
        let Expression { bits, kind, operands } = expression;
        let operand = |index: usize| self.value(frame, thread, &operands[index]);
        let number = |index: usize, sign| Some(extend(operand(index)?, operands[index].bits, sign));
        let grid = &self.program.grid;
        let value = match *kind {
            Kind::Constant(value) => value,
            Kind::Register(register) => frame.registers[thread][register.index],
            Kind::ThreadId(axis) => coordinate(thread as u32, grid.block, axis),
            Kind::BlockSize(axis) => grid.block[axis].into(),
            Kind::BlockId(axis) => coordinate(self.block, grid.blocks, axis),
            Kind::GridSize(axis) => grid.blocks[axis].into(),
            Kind::LaneId => thread as u64 % 32,
            Kind::Base { space, .. } => base(space, *bits),
            Kind::Binary(operator, sign) => {
                binary(operator, sign, *bits, operand(0)?, operand(1)?)?
            }
            Kind::Compare(relation, sign) => {
                holds(relation, number(0, sign)?, number(1, sign)?).into()
            }
            Kind::Convert(from, sign) => extend(operand(0)? & mask(from), from, sign) as u64,
            Kind::WideProduct(sign) => (number(0, sign)? * number(1, sign)?) as u64,
            Kind::FloatSum => {
                (operand(0)? as i32 as f32 + operand(1)? as i32 as f32).to_bits().into()
            }
            Kind::Not => !operand(0)?,
            Kind::Select => [operand(1)?, operand(0)?][operand(2)? as usize],
        };
        Some(value & mask(*bits))
    }
}

/// The evaluator's addresses carry their space in the top four bits.
fn base(space: Space, bits: u32) -> u64 {
    (space as u64 + 1) << (bits - 4)
}

fn coordinate(position: u32, [x, y, _]: [u32; 3], axis: usize) -> u64 {
    [position % x, position / x % y, position / x / y][axis].into()
}

fn extend(value: u64, bits: u32, sign: Sign) -> i128 {
    let is_negative = sign == Sign::Signed && value >> (bits - 1) == 1;
    i128::from(value) - if is_negative { 1 << bits } else { 0 }
}

fn holds(relation: Relation, a: i128, b: i128) -> bool {
    match relation {
        Relation::Eq => a == b,
        Relation::Ne => a != b,
        Relation::Lt => a < b,
        Relation::Le => a <= b,
        Relation::Gt => a > b,
        Relation::Ge => a >= b,
    }
}

fn binary(operator: Operator, sign: Sign, bits: u32, left: u64, right: u64) -> Option<u64> {
    let (a, b, count) =
        (extend(left, bits, sign), extend(right & mask(bits), bits, sign), right.min(64));
    let value = match operator {
        Operator::Add => a + b,
        Operator::Sub => a - b,
        Operator::Mul => a.wrapping_mul(b),
        Operator::Div => a.checked_div(b).filter(|_| b != -1)?,
        Operator::Rem => a.checked_rem(b).filter(|_| b != -1)?,
        Operator::Min => a.min(b),
        Operator::Max => a.max(b),
        Operator::And => a & b,
        Operator::Or => a | b,
        Operator::Xor => a ^ b,
        Operator::Shl => a << count,
        Operator::Shr => a >> count,
    };
    Some(value as u64 & mask(bits))
}

/// One lane's result, given each active lane's member mask and two operands.
fn collect(
    collective: Collective,
    lanes: &[Option<[u64; 3]>],
    live: &[bool],
    lane: usize,
) -> Option<u64> {
    let [members, own, selector] = lanes[lane]?;
    (members >> lane & 1 == 1).then_some(())?;
    let mut values = Vec::new();
    for other in
        (0..32).filter(|&other| members >> other & 1 == 1 && live.get(other) == Some(&true))
    {
        values.push((other, lanes[other].filter(|theirs| theirs[0] == members)?[1]));
    }
    let those_with =
        |wanted| values.iter().filter(|v| v.1 == wanted).map(|v| 1 << v.0).sum::<u64>();
    match collective {
        Collective::Ballot => Some(those_with(1)),
        Collective::Any => Some((those_with(1) != 0).into()),
        Collective::All => Some((those_with(0) == 0).into()),
        Collective::Match => Some(those_with(own)),
        Collective::Reduce(operator, sign) => {
            values[1..].iter().try_fold(values[0].1, |sum, v| binary(operator, sign, 32, sum, v.1))
        }
        Collective::Shuffle(mode, width) => {
            let (width, selector) = (width as usize, selector as usize % 32);
            let (first, end) = (lane / width * width, (lane / width + 1) * width);
            let source = match mode {
                ShuffleMode::Idx => Some(first + selector % width),
                ShuffleMode::Up => lane.checked_sub(selector).filter(|&source| source >= first),
                ShuffleMode::Down => Some(lane + selector),
                ShuffleMode::Bfly => Some(lane ^ selector),
            };
            let source = source.filter(|&source| source < end).unwrap_or(lane);
            values.iter().find(|v| v.0 == source).map(|v| v.1)
        }
    }
}
