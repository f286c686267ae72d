//! The special registers.

use super::Lowerer;
use super::operands::component_index;
use crate::ir::library::Lanes;
use crate::ir::{Axis, BinaryOp, Op, Query, Service, Type, Value, WARP_SIZE};
use crate::ptx::module::RESERVED_SHARED_BYTES;
use crate::ptx::scalar::Scalar;
use crate::ptx::syntax::{Form, Operand};
use crate::ptx::{Result, fail};

#[derive(Clone, Copy)]
enum Special {
    Axes(fn(Axis) -> Query),
    /// The same along every axis.
    FixedAxes(u64),
    Query(Query),
    Fixed(u64),
    False,
    /// These bits, shifted up by the lane and then perhaps inverted.
    LaneMask {
        bits: i64,
        inverted: bool,
    },
    /// The address of this offset in the reserved shared memory.
    Reserved(u64),
    /// The clock's bits from this one up.
    Clock(u32),
}

/// A block is a cluster of its own, and the device is one multiprocessor.
fn special(name: &str) -> Option<Special> {
    let is_numbered = |prefix, suffix, count| {
        let number = name.strip_prefix(prefix).and_then(|rest: &str| rest.strip_suffix(suffix));
        number.and_then(|number| number.parse::<u8>().ok()).is_some_and(|number| number < count)
    };
    Some(match name {
        "%tid" => Special::Axes(Query::ThreadId),
        "%ntid" => Special::Axes(Query::BlockSize),
        "%ctaid" | "%clusterid" => Special::Axes(Query::BlockId),
        "%nctaid" | "%nclusterid" => Special::Axes(Query::GridSize),
        "%cluster_ctaid" => Special::FixedAxes(0),
        "%cluster_nctaid" => Special::FixedAxes(1),
        "%laneid" => Special::Query(Query::LaneId),
        "%warpid" => Special::Query(Query::WarpId),
        "%dynamic_smem_size" => Special::Query(Query::DynamicSharedBytes),
        "%total_smem_size" | "%aggr_smem_size" => Special::Query(Query::TotalSharedBytes),
        "%nwarpid" => Special::Fixed((1024 / WARP_SIZE).into()),
        "%nsmid" | "%cluster_nctarank" => Special::Fixed(1),
        "%smid" | "%gridid" | "%cluster_ctarank" | "%current_graph_exec" => Special::Fixed(0),
        "%reserved_smem_offset_begin" | "%reserved_smem_offset_0" => Special::Reserved(0),
        "%reserved_smem_offset_1" => Special::Reserved(RESERVED_SHARED_BYTES / 2),
        "%reserved_smem_offset_end" => Special::Reserved(RESERVED_SHARED_BYTES),
        "%reserved_smem_offset_cap" => Special::Fixed(RESERVED_SHARED_BYTES),
        "%is_explicit_cluster" => Special::False,
        "%lanemask_eq" => Special::LaneMask { bits: 1, inverted: false },
        "%lanemask_ge" => Special::LaneMask { bits: -1, inverted: false },
        "%lanemask_gt" => Special::LaneMask { bits: -2, inverted: false },
        "%lanemask_lt" => Special::LaneMask { bits: -1, inverted: true },
        "%lanemask_le" => Special::LaneMask { bits: -2, inverted: true },
        "%clock" | "%clock64" | "%globaltimer" | "%globaltimer_lo" => Special::Clock(0),
        "%clock_hi" | "%globaltimer_hi" => Special::Clock(32),
        _ if is_numbered("%envreg", "", 32)
            || is_numbered("%pm", "", 8)
            || is_numbered("%pm", "_64", 8) =>
        {
            Special::Fixed(0)
        }
        _ => return None,
    })
}

impl<'a> Lowerer<'a> {
    pub(super) fn is_special(name: &str) -> bool {
        special(name).is_some()
    }

    pub(super) fn read_special(&mut self, operand: &Operand<'a>, ty: Scalar) -> Result<Value> {
        match operand.form {
            Form::Name(name) => self.special_value(operand, name, None, ty),
            Form::Component(name, component) => match component_index(component) {
                Some(index) => self.special_value(operand, name, Some(index), ty),
                None => fail(operand.span, format!("`{name}` has no component `{component}`")),
            },
            _ => fail(operand.span, "expected a special register"),
        }
    }

    pub(super) fn read_special_vector(
        &mut self,
        operand: &Operand<'a>,
        ty: Scalar,
        count: u32,
    ) -> Result<Lanes> {
        match operand.form {
            Form::Name(name) if count == 4 && Self::is_special(name) => {
                (0..4).map(|index| self.special_value(operand, name, Some(index), ty)).collect()
            }
            _ => {
                self.read(operand, ty)?;
                fail(operand.span, format!("expected a vector of {count} elements"))
            }
        }
    }

    fn special_value(
        &mut self,
        operand: &Operand,
        name: &str,
        component: Option<u32>,
        ty: Scalar,
    ) -> Result<Value> {
        let value = match (special(name), component) {
            (Some(Special::Axes(_) | Special::FixedAxes(_)), None) => {
                return fail(operand.span, format!("`{name}` needs .x, .y or .z"));
            }
            (Some(Special::Axes(_) | Special::FixedAxes(_)), Some(3)) => {
                self.b.constant(Type::I32, 0)
            }
            (Some(Special::Axes(query)), Some(index)) => {
                self.b.query(query([Axis::X, Axis::Y, Axis::Z][index as usize]))
            }
            (Some(Special::FixedAxes(bits)), Some(_)) | (Some(Special::Fixed(bits)), None) => {
                self.b.constant(Type::I32, bits)
            }
            (Some(Special::Query(query)), None) => self.b.query(query),
            (Some(Special::False), None) => self.b.constant(Type::Bool, 0),
            (Some(Special::LaneMask { bits, inverted }), None) => {
                let (bits, lane) =
                    (self.b.constant(Type::I32, bits as u64), self.b.query(Query::LaneId));
                let mask = self.b.binary(BinaryOp::ShiftLeft, bits, lane);
                if inverted { self.b.not(mask) } else { mask }
            }
            (Some(Special::Reserved(offset)), None)
                if let Some(id) = self.module.reserved_shared =>
            {
                let start = self.b.emit(Op::GlobalAddress(id), Type::I32, &[]);
                self.b.offset(start, offset as i64)
            }
            (Some(Special::Clock(lowest)), None) => {
                let clock = self.b.emit(Op::Service(Service::Clock), Type::I64, &[]);
                self.b.shift_right(clock, lowest, false)
            }
            _ => return fail(operand.span, format!("`{name}` has no components")),
        };
        // The width is free: before ISA 2.0 the thread's coordinates had 16 bits.
        let found = if self.b.type_of(value) == Type::Bool { Scalar::Pred } else { Scalar::U32 };
        if !ty.admits(found) {
            return fail(operand.span, format!("`{name}` cannot be a {ty} operand"));
        }
        Ok(self.b.resize_folding(value, ty.ir(), false))
    }
}
