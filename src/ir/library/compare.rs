//! All six relations, from the IR's few predicates.

use crate::ir::{Builder, Predicate, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
}

impl Relation {
    fn negated(self) -> Self {
        match self {
            Self::Equal => Self::NotEqual,
            Self::NotEqual => Self::Equal,
            Self::Less => Self::GreaterEqual,
            Self::LessEqual => Self::Greater,
            Self::Greater => Self::LessEqual,
            Self::GreaterEqual => Self::Less,
        }
    }
}

impl Builder<'_> {
    pub fn compare_integers(
        &mut self,
        relation: Relation,
        a: Value,
        b: Value,
        signed: bool,
    ) -> Value {
        use Predicate::{
            Equal, LessEqualSigned, LessEqualUnsigned, LessSigned, LessUnsigned, NotEqual,
        };
        let predicates = match signed {
            true => [Equal, NotEqual, LessSigned, LessEqualSigned],
            false => [Equal, NotEqual, LessUnsigned, LessEqualUnsigned],
        };
        self.relate(relation, predicates, a, b)
    }

    /// `if_unordered` is the result where either operand is a NaN.
    pub fn compare_floats(
        &mut self,
        relation: Relation,
        a: Value,
        b: Value,
        if_unordered: bool,
    ) -> Value {
        use Predicate::{FloatEqual, FloatLess, FloatLessEqual, FloatNotEqual};
        if if_unordered {
            let opposite = self.compare_floats(relation.negated(), a, b, false);
            return self.not(opposite);
        }
        self.relate(relation, [FloatEqual, FloatNotEqual, FloatLess, FloatLessEqual], a, b)
    }

    fn relate(
        &mut self,
        relation: Relation,
        predicates: [Predicate; 4],
        a: Value,
        b: Value,
    ) -> Value {
        let [equal, not_equal, less, less_equal] = predicates;
        match relation {
            Relation::Equal => self.compare(equal, a, b),
            Relation::NotEqual => self.compare(not_equal, a, b),
            Relation::Less => self.compare(less, a, b),
            Relation::LessEqual => self.compare(less_equal, a, b),
            Relation::Greater => self.compare(less, b, a),
            Relation::GreaterEqual => self.compare(less_equal, b, a),
        }
    }
}
