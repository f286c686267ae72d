//! Turns variables into SSA values.
//!
//! Parameters go on iterated dominance frontiers (Cytron et al., 1991), but only where a use
//! reaches them, so the result is pruned without a liveness analysis.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::edit::{self, Aliases};
use crate::ir::{Block, Cfg, Function, Op, Span, Type, Value, Variable};

pub fn promote_variables(function: &mut Function) {
    let cfg = Cfg::new(function);
    let preorder = cfg.dominator_preorder();
    let mut aliases = Aliases::default();
    let mut uses = SecondaryMap::<Variable, Uses>::new();
    for &block in &preorder {
        function.blocks[block].insts.retain(|&value| {
            let inst = &function.values[value];
            match inst.op {
                Op::Get(variable) => match uses[variable].writes.last() {
                    Some(&(at, written)) if at == block => aliases.insert(value, written),
                    _ => uses[variable].reads.push((block, value)),
                },
                Op::Set(variable) => uses[variable].writes.push((block, inst.args[0])),
                _ => return true,
            }
            false
        });
    }

    let mut dominance = Dominance { frontiers: frontiers(&cfg), cfg, rank: SecondaryMap::new() };
    preorder.iter().enumerate().for_each(|(rank, &block)| dominance.rank[block] = rank);
    let mut zeros = FxHashMap::default();
    for (variable, uses) in uses.iter().filter(|(_, uses)| !uses.reads.is_empty()) {
        let ty = function.variables[variable];
        let zero = *zeros.entry(ty).or_insert_with(|| {
            let zero = function.create(Op::Const(0), ty, &[], Span::default());
            function.blocks[Function::ENTRY].insts.insert(0, zero);
            zero
        });
        let mut reaching = Reaching::new(&dominance, &uses.writes, ty, zero);
        for &(block, read) in &uses.reads {
            aliases.insert(read, reaching.at_start(function, block));
        }
        reaching.fill_arguments(function);
    }
    function.variables.clear();
    aliases.apply(function);
    edit::compact(function);
}

#[derive(Clone, Default)]
struct Uses {
    writes: SmallVec<[(Block, Value); 1]>,
    /// Those that no write precedes in their block.
    reads: Vec<(Block, Value)>,
}

struct Dominance {
    cfg: Cfg,
    frontiers: SecondaryMap<Block, SmallVec<[Block; 2]>>,
    /// The position in preorder of the dominator tree.
    rank: SecondaryMap<Block, usize>,
}

fn frontiers(cfg: &Cfg) -> SecondaryMap<Block, SmallVec<[Block; 2]>> {
    let mut frontiers = SecondaryMap::<Block, SmallVec<[Block; 2]>>::new();
    for &join in cfg.order() {
        for &predecessor in cfg.predecessors(join) {
            let mut runner = Some(predecessor);
            while let Some(block) = runner
                && runner != cfg.immediate_dominator(join)
                && frontiers[block].last() != Some(&join)
            {
                frontiers[block].push(join);
                runner = cfg.immediate_dominator(block);
            }
        }
    }
    frontiers
}

/// A block in which one variable may change.
#[derive(Default)]
struct Site {
    written: Option<Value>,
    is_join: bool,
    parameter: Option<Value>,
    /// The nearest other site that dominates this one.
    above: Option<Block>,
}

/// Finds the values of one variable.
struct Reaching<'d> {
    dominance: &'d Dominance,
    sites: FxHashMap<Block, Site>,
    in_preorder: Vec<Block>,
    unfilled: Vec<(Block, usize)>,
    ty: Type,
    zero: Value,
}

impl<'d> Reaching<'d> {
    fn new(dominance: &'d Dominance, writes: &[(Block, Value)], ty: Type, zero: Value) -> Self {
        let site = |&(block, value)| (block, Site { written: Some(value), ..Site::default() });
        let mut sites: FxHashMap<Block, Site> = writes.iter().map(site).collect();
        let mut blocks: Vec<Block> = sites.keys().copied().collect();
        let mut next = 0;
        while let Some(&block) = blocks.get(next) {
            next += 1;
            for &join in &dominance.frontiers[block] {
                let add = || {
                    blocks.push(join);
                    Site::default()
                };
                sites.entry(join).or_insert_with(add).is_join = true;
            }
        }
        blocks.sort_unstable_by_key(|&block| dominance.rank[block]);
        let mut this = Self { dominance, sites, in_preorder: vec![], unfilled: vec![], ty, zero };
        for block in blocks {
            let above = this.nearest_site(block);
            this.sites.entry(block).or_default().above = above;
            this.in_preorder.push(block);
        }
        this
    }

    fn nearest_site(&self, block: Block) -> Option<Block> {
        let rank = &self.dominance.rank;
        let before = self.in_preorder.partition_point(|&site| rank[site] <= rank[block]);
        let last = self.in_preorder[..before].last().copied();
        std::iter::successors(last, |site| self.sites[site].above)
            .find(|&site| self.dominance.cfg.dominates(site, block))
    }

    fn at_end(&mut self, function: &mut Function, block: Block) -> Value {
        match self.nearest_site(block) {
            Some(site) => {
                self.sites[&site].written.unwrap_or_else(|| self.at_start(function, site))
            }
            None => self.zero,
        }
    }

    fn at_start(&mut self, function: &mut Function, block: Block) -> Value {
        match (self.sites.get_mut(&block), self.dominance.cfg.immediate_dominator(block)) {
            (Some(site), _) if site.is_join => *site.parameter.get_or_insert_with(|| {
                self.unfilled.push((block, function.blocks[block].params.len()));
                function.add_parameter(block, self.ty)
            }),
            (_, Some(dominator)) => self.at_end(function, dominator),
            (_, None) => self.zero,
        }
    }

    fn fill_arguments(&mut self, function: &mut Function) {
        while let Some((block, index)) = self.unfilled.pop() {
            for &predecessor in self.dominance.cfg.predecessors(block) {
                let value = self.at_end(function, predecessor);
                edit::set_argument(function, predecessor, block, index, value);
            }
        }
    }
}
