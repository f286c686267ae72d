//! Barriers: the block's sixteen, and those in shared memory.

use super::Lowerer;
use super::memory::SCOPES;
use super::modifiers::Choices;
use super::table::Lowering;
use crate::ir::{BarrierKind, BinaryOp, Builder, Op, Predicate, Space, Type, Value, WARP_SIZE};
use crate::ptx::scalar::Scalar::{B32, B64, Pred, U32};
use crate::ptx::syntax::Operand;
use crate::ptx::{Result, fail};

const BARRIERS: u64 = 16;

/// The fields of an `mbarrier` object, lowest first: the arrivals still pending, the arrivals
/// of a whole phase, the pending transactions, and in the top bit the phase's parity.
const COUNT_BITS: u32 = 20;
const TRANSACTION_BITS: u32 = 23;
const PARITY_BIT: u32 = 63;

/// What one instruction does to an `mbarrier`. All are `I32`.
struct Change {
    arrivals: Value,
    /// The arrivals that later phases no longer wait for.
    drops: Value,
    transactions: Value,
}

fn pack_state(
    b: &mut Builder,
    [pending, expected, transactions]: [Value; 3],
    parity: Value,
) -> Value {
    let widths = [(pending, COUNT_BITS), (expected, COUNT_BITS), (transactions, TRANSACTION_BITS)];
    let fields = widths.map(|(value, bits)| {
        let field = b.field(value, 0, bits, false);
        b.resize(field, Type::I64, false)
    });
    let (counts, parity) = (b.join_fields(&fields, COUNT_BITS), b.resize(parity, Type::I64, false));
    b.join_fields(&[counts, parity], PARITY_BIT)
}

fn apply(b: &mut Builder, state: Value, change: &Change) -> Value {
    let [pending, expected, transactions] =
        [0, 1, 2].map(|index| b.lane(state, index * COUNT_BITS, Type::I32));
    let (pending, expected) = (b.sub(pending, change.arrivals), b.sub(expected, change.drops));
    let transactions = b.add(transactions, change.transactions);
    let awaits_threads = b.has_bits(pending, (1 << COUNT_BITS) - 1);
    let awaits_data = b.has_bits(transactions, (1 << TRANSACTION_BITS) - 1);
    let goes_on = b.or(awaits_threads, awaits_data);
    let pending = b.select(goes_on, pending, expected);
    let (parity, completes) = (b.is_negative(state), b.not(goes_on));
    let parity = b.xor(parity, completes);
    pack_state(b, [pending, expected, transactions], parity)
}

impl<'a> Lowerer<'a> {
    /// `bar` and `barrier`.
    pub(super) fn barrier(&mut self) -> Result<()> {
        if self.opcode == "bar" && self.flag(".warp") {
            self.require(".sync")?;
            let [members] = self.operands()?;
            return self.converge(members).map(drop);
        }
        self.flag(".cta");
        if self.opcode == "barrier" {
            self.flag(".aligned");
        }
        let kinds = [
            (".sync", BarrierKind::Wait),
            (".arrive", BarrierKind::Arrive),
            (".red", BarrierKind::Count),
        ];
        let kind = self.required(&kinds)?;
        let (id, count) = match kind {
            BarrierKind::Count => return self.reducing_barrier(),
            BarrierKind::Arrive => self.operands().map(|[id, count]| (id, Some(count)))?,
            BarrierKind::Wait => {
                let count = self.optional_operand(1);
                (self.operands::<1>()?[0], count)
            }
        };
        let args = self.barrier_operands(id, count)?;
        self.b.emit(Op::Barrier(kind), Type::Void, &args);
        Ok(())
    }

    fn barrier_operands(
        &mut self,
        id: &Operand<'a>,
        count: Option<&Operand<'a>>,
    ) -> Result<[Value; 2]> {
        let number = self.read(id, U32)?;
        if self.b.function.constant(number).is_some_and(|number| number >= BARRIERS) {
            return fail(id.span, format!("expected a barrier number below {BARRIERS}"));
        }
        let number = self.b.mask(number, BARRIERS - 1);
        let Some(count) = count else { return Ok([number, self.b.constant(Type::I32, 0)]) };
        let threads = self.read(count, U32)?;
        if self
            .b
            .function
            .constant(threads)
            .is_some_and(|threads| threads % u64::from(WARP_SIZE) != 0)
        {
            return fail(
                count.span,
                format!("expected a thread count that is a multiple of {WARP_SIZE}"),
            );
        }
        Ok([number, threads])
    }

    fn reducing_barrier(&mut self) -> Result<()> {
        let op = self.required(&[
            (".popc", BinaryOp::Add),
            (".and", BinaryOp::And),
            (".or", BinaryOp::Or),
        ])?;
        let ty = self.ty(if op == BinaryOp::Add { &[U32] } else { &[Pred] })?;
        let (d, id, count, predicate) = match self.operands {
            [d, id, count, predicate] => (d, id, Some(count), predicate),
            _ => self.operands().map(|[d, id, predicate]| (d, id, None, predicate))?,
        };
        let ([id, count], predicate) =
            (self.barrier_operands(id, count)?, self.read(predicate, Pred)?);
        let counted = if op == BinaryOp::And { self.b.not(predicate) } else { predicate };
        let total = self.b.emit(Op::Barrier(BarrierKind::Count), Type::I32, &[id, count, counted]);
        let result = match op {
            BinaryOp::And => self.b.compare_with(Predicate::Equal, total, 0),
            BinaryOp::Or => self.b.compare_with(Predicate::NotEqual, total, 0),
            _ => total,
        };
        self.write(d, ty, result)
    }

    pub(super) fn mbarrier(&mut self) -> Result<()> {
        self.ty(&[B64])?;
        let forms: Choices<Lowering> = &[
            (".init", |this| this.initialize_mbarrier()),
            (".inval", |this| this.shared_address(this.operands::<1>()?[0]).map(drop)),
            (".arrive", |this| this.arrive(false)),
            (".arrive_drop", |this| this.arrive(true)),
            (".test_wait", |this| this.test_phase(false)),
            (".try_wait", |this| this.test_phase(true)),
            (".pending_count", |this| this.pending_count()),
            (".complete_tx", |this| this.transact(true)),
            (".expect_tx", |this| this.transact(false)),
        ];
        // `.expect_tx` also qualifies an arrival, and may come before it.
        let is_arrival = self.has(".arrive") || self.has(".arrive_drop");
        self.required(&forms[..forms.len() - usize::from(is_arrival)])?(self)
    }

    fn mbarrier_ordering(&mut self, orderings: &[&str]) {
        self.any_of(orderings);
        self.choice(&SCOPES[..2]);
    }

    fn initialize_mbarrier(&mut self) -> Result<()> {
        let [a, count] = self.operands()?;
        let (address, count) = (self.shared_address(a)?, self.read(count, U32)?);
        let zero = self.b.constant(Type::I32, 0);
        let state = pack_state(&mut self.b, [count, count, zero], zero);
        self.b.store(Space::Shared, address, state);
        Ok(())
    }

    /// Gives the state before the change.
    fn change_mbarrier(&mut self, a: &Operand<'a>, change: Change) -> Result<Value> {
        let address = self.shared_address(a)?;
        Ok(self
            .b
            .update_atomically(Space::Shared, Type::I64, address, |b, old| apply(b, old, &change)))
    }

    fn arrive(&mut self, drops: bool) -> Result<()> {
        self.mbarrier_ordering(&[".release", ".relaxed"]);
        let expects = self.choice(&[(".expect_tx", true), (".noComplete", false)]);
        let (d, a, amount) = match (expects, self.operands) {
            (None, [d, a]) => (d, a, self.b.constant(Type::I32, 1)),
            _ => {
                let [d, a, amount] = self.operands()?;
                (d, a, self.read(amount, U32)?)
            }
        };
        let [zero, one] = [0, 1].map(|bits| self.b.constant(Type::I32, bits));
        let (arrivals, transactions) =
            if expects == Some(true) { (one, amount) } else { (amount, zero) };
        let drops = if drops { arrivals } else { zero };
        let state = self.change_mbarrier(a, Change { arrivals, drops, transactions })?;
        self.write(d, B64, state)
    }

    fn transact(&mut self, completes: bool) -> Result<()> {
        self.mbarrier_ordering(&[".relaxed"]);
        let [a, amount] = self.operands()?;
        let (amount, zero) = (self.read(amount, U32)?, self.b.constant(Type::I32, 0));
        let transactions = if completes { self.b.negate(amount) } else { amount };
        self.change_mbarrier(a, Change { arrivals: zero, drops: zero, transactions }).map(drop)
    }

    /// `cp.async.mbarrier.arrive`. Without `.noinc` it undoes its own arrival.
    pub(super) fn arrive_after_copies(&mut self) -> Result<()> {
        self.require(".arrive")?;
        self.ty(&[B64])?;
        let [a] = self.operands()?;
        if !self.flag(".noinc") {
            return self.shared_address(a).map(drop);
        }
        let [zero, one] = [0, 1].map(|bits| self.b.constant(Type::I32, bits));
        self.change_mbarrier(a, Change { arrivals: one, drops: zero, transactions: zero }).map(drop)
    }

    fn test_phase(&mut self, may_suspend: bool) -> Result<()> {
        self.mbarrier_ordering(&[".acquire", ".relaxed"]);
        if may_suspend && let Some(time_limit) = self.optional_operand(3) {
            self.read(time_limit, U32)?;
        }
        let [p, a, phase] = self.operands()?;
        let awaited = if self.flag(".parity") {
            let parity = self.read(phase, U32)?;
            self.b.has_bits(parity, 1)
        } else {
            let state = self.read(phase, B64)?;
            self.b.is_negative(state)
        };
        let address = self.shared_address(a)?;
        let state = self.b.load_volatile(Space::Shared, Type::I64, address);
        let current = self.b.is_negative(state);
        let is_over = self.b.xor(current, awaited);
        self.write(p, Pred, is_over)
    }

    fn pending_count(&mut self) -> Result<()> {
        let (d, [state]) = self.sources([B64])?;
        let low = self.b.resize(state, Type::I32, false);
        let pending = self.b.field(low, 0, COUNT_BITS, false);
        self.write(d, B32, pending)
    }
}
