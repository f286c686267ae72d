//! Which function calls which.

use petgraph::graphmap::DiGraphMap;
use petgraph::visit::{Dfs, Walker};
use rustc_hash::FxHashMap;

use crate::ir::{Function, FunctionId, Kernel, Op};

/// `None` is the kernel's entry.
type Node = Option<FunctionId>;

/// Holds the functions that the entry can reach by direct calls.
pub struct CallGraph {
    callees_first: Vec<FunctionId>,
    /// Functions that can reach each other have the same number.
    component: FxHashMap<FunctionId, usize>,
    graph: DiGraphMap<Node, ()>,
}

impl CallGraph {
    pub fn new(kernel: &Kernel) -> Self {
        let mut graph = DiGraphMap::new();
        graph.add_node(None);
        let others = kernel.functions.iter().map(|(&id, function)| (Some(id), function));
        for (caller, function) in others.chain([(None, &kernel.entry)]) {
            graph.extend(calls(function).map(|callee| (caller, Some(callee))));
        }
        let reached: rustc_hash::FxHashSet<Node> = Dfs::new(&graph, None).iter(&graph).collect();
        let (mut callees_first, mut component) = (Vec::new(), FxHashMap::default());
        for (number, members) in petgraph::algo::kosaraju_scc(&graph).into_iter().enumerate() {
            for id in members.into_iter().filter(|node| reached.contains(node)).flatten() {
                callees_first.push(id);
                component.insert(id, number);
            }
        }
        Self { callees_first, component, graph }
    }

    pub fn callees_first(&self) -> &[FunctionId] {
        &self.callees_first
    }

    pub fn is_reached(&self, id: FunctionId) -> bool {
        self.component.contains_key(&id)
    }

    /// Whether a call may lead back to its caller.
    pub fn may_reenter(&self, caller: FunctionId, callee: FunctionId) -> bool {
        self.component[&caller] == self.component[&callee]
    }

    pub fn is_recursive(&self, id: FunctionId) -> bool {
        self.graph.neighbors(Some(id)).flatten().any(|callee| self.may_reenter(id, callee))
    }
}

/// The callee of each direct call.
pub fn calls(function: &Function) -> impl Iterator<Item = FunctionId> {
    function.instructions().filter_map(|(_, inst)| match inst.op {
        Op::Call(callee) => Some(callee),
        _ => None,
    })
}
