//! Makes a program from a seed: its shape, its functions and their control flow.

mod accesses;
mod expressions;

use fastrand::Rng;
use sunda::device::Grid;

use self::accesses::{Cursor, Region};
use super::program::*;

const BLOCKS: [[u32; 3]; 20] = [
    [1, 1, 1],
    [7, 1, 1],
    [32, 1, 1],
    [32, 1, 1],
    [33, 1, 1],
    [48, 1, 1],
    [64, 1, 1],
    [64, 1, 1],
    [100, 1, 1],
    [128, 1, 1],
    [256, 1, 1],
    [8, 8, 1],
    [16, 16, 1],
    [32, 8, 1],
    [64, 2, 1],
    [24, 3, 1],
    [1, 40, 1],
    [4, 4, 4],
    [3, 5, 7],
    [1024, 1, 1],
];
const GRIDS: [[u32; 3]; 8] =
    [[1, 1, 1], [1, 1, 1], [2, 1, 1], [3, 1, 1], [9, 1, 1], [2, 2, 1], [1, 3, 2], [23, 1, 1]];

pub fn program(seed: u64) -> Program {
    let mut rng = Rng::with_seed(seed);
    let block = *rng.choice(&BLOCKS).unwrap();
    let mut grid = Grid { blocks: *rng.choice(&GRIDS).unwrap(), block, shared_bytes: 0 };
    if grid.block_count() * grid.threads_per_block() > 800 {
        grid.blocks = [rng.u32(1..=2), 1, 1];
    }
    let threads = (grid.block_count() * grid.threads_per_block()) as u32;
    // A small number, one that falls among the threads' ids, and one near a point of wrapping.
    let wrapping = (rng.u32(1..=2) << 31).wrapping_sub(rng.u32(0..=threads));
    let scalars = [rng.u32(0..6), rng.u32(0..=threads), wrapping];
    let functions = vec![Function::default(); 1 + rng.usize(..6).saturating_sub(2)];
    let output_bytes = (4 * threads).next_multiple_of(16);
    let mut program = Program { grid, scalars, functions, output_bytes, shared_bytes: 0 };
    // Leaving whole features out lets a program reach the paths that only simple kernels take.
    let weights = Choice::WEIGHTS.map(|(_, weight)| weight * [0, 1, 1, 2][rng.usize(..4)]);
    let (mut regions, sees_warps) = (Vec::new(), rng.bool());
    for index in 0..program.functions.len() {
        let budget = if index == 0 { rng.u32(3..45) } else { rng.u32(2..12) };
        let generator = Generator {
            rng: &mut rng,
            program: &mut program,
            regions: &mut regions,
            weights,
            sees_warps,
            index,
            budget,
            varying: Vec::new(),
            uniform: Vec::new(),
            counters: Vec::new(),
            cursors: Vec::new(),
        };
        generator.function();
    }
    program
}

#[derive(Clone, Copy)]
enum Choice {
    Assign,
    Mix,
    Load,
    Store,
    Atomic,
    Advance,
    If,
    Loop,
    Jump,
    Switch,
    Maze,
    Call,
    Barrier,
    Warp,
}

impl Choice {
    const WEIGHTS: [(Self, u32); 14] = [
        (Self::Assign, 10),
        (Self::Mix, 6),
        (Self::Load, 8),
        (Self::Store, 8),
        (Self::Atomic, 2),
        (Self::Advance, 2),
        (Self::If, 7),
        (Self::Loop, 5),
        (Self::Jump, 4),
        (Self::Switch, 1),
        (Self::Maze, 1),
        (Self::Call, 3),
        (Self::Barrier, 3),
        (Self::Warp, 3),
    ];
}

/// What the generator believes about the place that it is filling.
#[derive(Clone)]
struct Context {
    depth: u32,
    loops: usize,
    /// All live threads of the block come here together.
    converged: bool,
    /// The innermost loop or function would like to stay converged.
    lockstep: bool,
    /// The lanes of a warp that come here together.
    members: Option<Expression>,
}

impl Context {
    fn inside(&self, uniform: bool) -> Self {
        let members = self.members.clone().filter(|_| uniform);
        Self { depth: self.depth + 1, converged: self.converged && uniform, members, ..*self }
    }
}

/// Fills one function.
struct Generator<'a> {
    rng: &'a mut Rng,
    program: &'a mut Program,
    regions: &'a mut Vec<Region>,
    weights: [u32; 14],
    /// Without lane ids, votes and volatile accesses, a vector need not be a warp.
    sees_warps: bool,
    index: usize,
    /// The statements still to make.
    budget: u32,
    varying: Vec<Register>,
    /// Assigned only where the block is converged, and then the same for all its threads.
    uniform: Vec<Register>,
    /// Those of the enclosing loops, and whether each is uniform.
    counters: Vec<(Register, bool)>,
    cursors: Vec<Cursor>,
}

impl Generator<'_> {
    fn function(mut self) {
        self.program.functions[self.index].registers =
            [&Register::SCALARS[..], &[Register::HASH]].concat();
        let mut body = Vec::new();
        for (bits, uniform) in [
            (32, true),
            (32, false),
            (32, false),
            (64, false),
            (16, false),
            (1, false),
            (32, false),
        ] {
            let (register, value) = (self.register(bits), self.expression(bits, uniform, 2));
            body.push(Statement::Assign(register, value));
            if uniform { &mut self.uniform } else { &mut self.varying }.push(register);
        }
        let lockstep = self.chance(50);
        let members = self.sees_warps.then(|| word(u32::MAX));
        let context = Context { depth: 0, loops: 0, converged: true, lockstep, members };
        while self.budget > 0 {
            self.statement(&context, &mut body);
        }
        // Some registers stay unobserved, so that they are dead after their loops.
        for register in [self.varying.clone(), self.uniform.clone()].concat() {
            if self.chance(60) {
                body.push(mix(register.into()));
            }
        }
        if self.index == 0 {
            body.push(self.report());
        }
        self.program.functions[self.index].body = body;
    }

    fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.rng.usize(..options.len())].clone()
    }

    fn register(&mut self, bits: u32) -> Register {
        let registers = &mut self.program.functions[self.index].registers;
        registers.push(Register { index: registers.len(), bits });
        registers[registers.len() - 1]
    }

    fn body(&mut self, context: &Context, most: u32) -> Vec<Statement> {
        let mut body = Vec::new();
        for _ in 0..self.rng.u32(1..=most) {
            self.statement(context, &mut body);
        }
        body
    }

    fn choose(&mut self) -> Choice {
        let mut ticket = self.rng.u32(..=self.weights.iter().sum::<u32>());
        let mut options = Choice::WEIGHTS.iter().zip(self.weights);
        let winner = options
            .find(|(_, weight)| ticket.checked_sub(*weight).map(|rest| ticket = rest).is_none());
        winner.map_or(Choice::Mix, |(option, _)| option.0)
    }

    fn statement(&mut self, context: &Context, body: &mut Vec<Statement>) {
        self.budget = self.budget.saturating_sub(1);
        let may_nest = self.budget > 0 && context.depth < 4;
        match self.choose() {
            Choice::Mix => {
                let (bits, uniform) = (self.pick(&[1, 16, 32, 32, 64]), self.chance(15));
                body.push(mix(self.expression(bits, uniform, 3)));
            }
            Choice::Load => self.load(context, body),
            Choice::Store => self.store(body),
            Choice::Atomic => self.atomic(body),
            Choice::Advance => self.advance(body),
            Choice::If if may_nest => self.conditional(context, body),
            Choice::Loop if may_nest && context.loops < 3 => self.repeat(context, body),
            Choice::Jump if context.converged || !context.lockstep => body.push(self.jump(context)),
            Choice::Switch if may_nest => {
                let (count, uniform) = (self.rng.u32(2..6), self.chance(35));
                let index = self.expression(32, uniform, 2).then(Operator::Rem, word(count));
                let arms = (0..count).map(|_| self.body(&context.inside(uniform), 2)).collect();
                body.push(Statement::Switch(index, arms, self.chance(30)));
            }
            Choice::Maze if may_nest => body.push(self.maze(context)),
            Choice::Call if self.program.functions.len() > 1 => self.call(context, body),
            Choice::Barrier if context.converged && self.sees_warps && self.chance(30) => {
                let (condition, count) = (self.expression(1, false, 2), self.register(32));
                body.push(Statement::Barrier(Some((condition, count))));
                self.consume(count, body);
            }
            Choice::Barrier if context.converged => body.push(Statement::Barrier(None)),
            Choice::Warp if let Some(members) = &context.members => self.collective(members, body),
            _ => body.push(self.assignment(context)),
        }
    }

    fn assignment(&mut self, context: &Context) -> Statement {
        let uniform = context.converged && self.chance(20);
        let register =
            self.pick(&if uniform { self.uniform.clone() } else { self.varying.clone() });
        let uniform_value = uniform || self.chance(30);
        let value = self.expression(register.bits, uniform_value, 2);
        if register.bits > 1 && self.chance(35) {
            let operator = self.pick(&[Operator::Add, Operator::Add, Operator::Sub, Operator::Xor]);
            return Statement::Assign(register, Expression::from(register).then(operator, value));
        }
        Statement::Assign(register, value)
    }

    /// Makes a new register's value matter.
    fn consume(&mut self, register: Register, body: &mut Vec<Statement>) {
        if self.chance(40) {
            self.varying.push(register);
        }
        body.push(mix(register.into()));
    }

    fn conditional(&mut self, context: &Context, body: &mut Vec<Statement>) {
        let uniform = self.chance(35);
        let mut condition = self.expression(1, uniform, 2);
        let mut contexts = [context.inside(uniform), context.inside(uniform)];
        if let Some(members) = context.members.clone().filter(|_| !uniform && self.chance(30)) {
            let (taken, ballot) = (self.register(1), self.register(32));
            let (collective, operands) = (Collective::Ballot, vec![taken.into()]);
            body.push(Statement::Assign(taken, condition));
            contexts[0].members = Some(ballot.into());
            contexts[1].members = Some(members.clone().then(Operator::Xor, ballot));
            body.push(Statement::Warp { collective, members, operands, result: ballot });
            condition = taken.into();
        }
        let then = self.body(&contexts[0], 3);
        let otherwise = if self.chance(45) { self.body(&contexts[1], 3) } else { Vec::new() };
        body.push(Statement::If(condition, [then, otherwise], self.chance(30)));
    }

    fn repeat(&mut self, context: &Context, body: &mut Vec<Statement>) {
        let (uniform, bits, sign) = (self.chance(50), self.pick(&[32, 32, 32, 64]), self.sign());
        let counter = self.register(bits);
        let rounds = self.expression(32, uniform, 2).then(Operator::Rem, word(self.rng.u32(2..6)));
        let (threads, all) = (self.threads(Space::Shared), self.threads(Space::Output));
        let (start, relation, end, step) = match self.rng.u32(..if uniform { 4 } else { 6 }) {
            0 => (word(0), Relation::Lt, word(self.rng.u32(1..5)), word(1)),
            1 => (word(0), Relation::Lt, rounds, word(1)),
            2 => (rounds, Relation::Gt, word(0), word(u32::MAX)),
            3 => (word(0), Relation::Ne, rounds.then(Operator::Mul, word(4)), word(4)),
            4 => (
                self.id(Space::Shared),
                Relation::Lt,
                word(self.rng.u32(..4 * threads)),
                word(threads),
            ),
            _ => (self.id(Space::Output), Relation::Lt, word(self.rng.u32(..4 * all)), word(all)),
        };
        let [start, end, step] = [start, end, step].map(|value| value.convert(bits, Sign::Signed));
        body.push(Statement::Assign(counter, start));
        let lockstep = uniform && self.chance(60);
        let inner = Context { loops: context.loops + 1, lockstep, ..context.inside(lockstep) };
        let mut step =
            vec![Statement::Assign(counter, Expression::from(counter).then(Operator::Add, step))];
        self.counters.push((counter, uniform));
        let cursor = self.chance(40).then(|| self.new_cursor(body));
        let repeated = self.body(&inner, 5);
        step.extend(cursor.map(|cursor| cursor.step()));
        self.counters.pop();
        let condition = Expression::from(counter).compare(relation, sign, end);
        let tests_first = relation != Relation::Lt || self.chance(50);
        body.push(Statement::Loop(Box::new(Loop { condition, tests_first, body: repeated, step })));
        if self.chance(40) {
            self.consume(counter, body);
        }
    }

    fn jump(&mut self, context: &Context) -> Statement {
        let (mut uniform, mut then) = (context.lockstep || self.chance(25), Vec::new());
        if self.chance(40) {
            then.push(self.assignment(&context.inside(false)));
        }
        let depth = if self.chance(75) { 0 } else { self.rng.usize(..context.loops.max(1)) };
        match self.rng.u32(..10) {
            0..5 if context.loops > 0 => then.push(Statement::Break(depth)),
            5..8 if context.loops > 0 => then.push(Statement::Continue(depth)),
            0..9 if self.index > 0 => then.push(Statement::Return),
            _ => {
                let last = if self.index == 0 { Statement::Return } else { Statement::Exit };
                then.extend([self.report(), last]);
                uniform = false;
            }
        }
        // Two conditions, so that most threads go on.
        let condition =
            self.expression(1, uniform, 2).then(Operator::And, self.expression(1, uniform, 1));
        Statement::If(condition, [then, Vec::new()], self.chance(50))
    }

    fn maze(&mut self, context: &Context) -> Statement {
        let (count, uniform) = (self.rng.usize(3..6), self.chance(35));
        let mut rooms = Vec::new();
        for room in 0..count {
            let doors = if room == 0 {
                [1, 2]
            } else {
                [self.rng.usize(1..count), self.rng.usize(1..=count)]
            };
            let (body, condition) =
                (self.body(&context.inside(uniform), 2), self.expression(1, uniform, 2));
            rooms.push(Room { body, condition, doors });
        }
        Statement::Maze(Maze { fuel: self.register(32), steps: self.rng.u32(2..7), rooms })
    }

    /// The first scalar counts a recursion down.
    fn call(&mut self, context: &Context, body: &mut Vec<Statement>) {
        let count = self.program.functions.len();
        let recursive = self.index > 0 && (self.index + 1 == count || self.chance(40));
        let callees = if recursive { 1..count } else { self.index + 1..count };
        let functions = [(); 2].map(|()| self.rng.usize(callees.clone()));
        let uniform = context.converged && self.chance(60);
        let condition = self.chance(25).then(|| self.expression(1, uniform, 1));
        let mut scalars = [(); 3].map(|()| self.expression(32, uniform, 2));
        let depth = Expression::from(Register::SCALARS[0]);
        scalars[0] = match self.index {
            0 => scalars[0].clone().then(Operator::Rem, word(3)),
            _ => depth.clone().then(Operator::Sub, word(recursive.into())),
        };
        let result = self.register(32);
        let call = Statement::Call { functions, condition, scalars, result };
        let has_depth = depth.compare(Relation::Gt, Sign::Signed, word(0));
        body.push(if recursive {
            Statement::If(has_depth, [vec![call], Vec::new()], false)
        } else {
            call
        });
        self.consume(result, body);
    }

    fn collective(&mut self, members: &Expression, body: &mut Vec<Statement>) {
        use {Operator::*, ShuffleMode::*};
        let shuffle =
            Collective::Shuffle(self.pick(&[Idx, Up, Down, Bfly]), self.pick(&[32, 32, 16, 4]));
        let reduce = Collective::Reduce(self.pick(&[Add, Min, Max, And, Or, Xor]), self.sign());
        let (collective, takes, gives) = match self.rng.u32(..9) {
            0 => (Collective::Ballot, 1, 32),
            1 => (Collective::Any, 1, 1),
            2 => (Collective::All, 1, 1),
            3 => (Collective::Match, self.pick(&[32, 64]), 32),
            4 => (reduce, 32, 32),
            _ => (shuffle, 32, 32),
        };
        let uniform = self.chance(15);
        let mut operands = vec![self.expression(takes, uniform, 2)];
        if collective == shuffle {
            let uniform = self.chance(60);
            operands.push(if self.chance(50) {
                word(self.rng.u32(..20))
            } else {
                self.expression(32, uniform, 1)
            });
        }
        let result = self.register(gives);
        body.push(Statement::Warp { collective, members: members.clone(), operands, result });
        self.consume(result, body);
    }
}

/// Folds a value into the hash that the thread reports.
fn mix(value: Expression) -> Statement {
    let value = match value.bits {
        1 => value.select(word(77), word(5)),
        64 => {
            let high =
                value.clone().then(Operator::Shr, word(32)).then(Operator::Mul, constant(64, 3));
            high.then(Operator::Add, value).convert(32, Sign::Unsigned)
        }
        _ => value.convert(32, Sign::Unsigned),
    };
    let scaled = Expression::from(Register::HASH).then(Operator::Mul, word(1_000_003));
    Statement::Assign(Register::HASH, scaled.then(Operator::Add, value))
}
