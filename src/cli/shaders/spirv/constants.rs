//! Evaluates a module's integer constants, since an array's length can be any expression of specialization constants.

use std::collections::HashMap;
use std::sync::Arc;

use rspirv::spirv::Op;

use super::instruction::Instruction;

/// A constant evaluates to one of these.
#[derive(Clone, Debug)]
enum Value {
    /// An integer, or a Boolean with a width of 1. The bits above the width are zero.
    Scalar {
        bits: u64,
        width: u32,
    },
    Composite(Arc<[Value]>),
    /// A float, which a shader's constant expressions can't turn into an integer, or an undefined result.
    Unknown,
}

/// The values of a module's constants by id, with each specialization constant at its default.
#[derive(Clone, Default)]
pub struct Constants {
    values: HashMap<u32, Value>,
    /// The null value of each scalar and vector type, which also gives the type's width.
    zeros: HashMap<u32, Value>,
}

impl Constants {
    /// One pass is enough, because SPIR-V defines a constant before any constant that uses it.
    pub fn of(instructions: &[Instruction]) -> Self {
        let mut constants = Self::default();
        for it in instructions.iter().take_while(|it| it.op() != Op::Function) {
            if let Some(zero) = constants.zero(it) {
                constants.zeros.insert(it.operand(0), zero);
            } else if let Some(value) = constants.evaluate(it) {
                constants.values.insert(it.operand(1), value);
            }
        }
        constants
    }

    /// Returns a scalar's bits as an unsigned number.
    pub fn integer(&self, id: u32) -> Option<u64> {
        self.values.get(&id)?.unsigned()
    }

    /// Returns a vector's components as unsigned numbers.
    pub fn integers(&self, id: u32) -> Option<Vec<u64>> {
        self.values.get(&id)?.parts()?.iter().map(Value::unsigned).collect()
    }

    fn value(&self, id: u32) -> Value {
        self.values.get(&id).cloned().unwrap_or(Value::Unknown)
    }

    fn zero(&self, of: &Instruction) -> Option<Value> {
        match (of.op(), of.operand(1), of.operand(2)) {
            (Op::TypeBool, ..) => Some(Value::scalar(0, 1)),
            (Op::TypeInt, width @ 1..=64, _) => Some(Value::scalar(0, width)),
            (Op::TypeVector, component, count @ 2..=4) => {
                let component = self.zeros.get(&component)?.clone();
                Some(Value::Composite(vec![component; count as usize].into()))
            }
            _ => None,
        }
    }

    fn evaluate(&self, it: &Instruction) -> Option<Value> {
        let zero = || self.zeros.get(&it.operand(0));
        let values = |ids: &[u32]| ids.iter().map(|&id| self.value(id)).collect::<Arc<[_]>>();
        match it.op() {
            Op::ConstantNull | Op::ConstantFalse | Op::SpecConstantFalse => zero().cloned(),
            Op::ConstantTrue | Op::SpecConstantTrue => Some(Value::scalar(1, 1)),
            Op::Constant | Op::SpecConstant => {
                let bits = u64::from(it.operand(3)) << 32 | u64::from(it.operand(2));
                Some(Value::scalar(bits, zero()?.width()?))
            }
            Op::ConstantComposite | Op::SpecConstantComposite => {
                Some(Value::Composite(values(it.operands_from(2))))
            }
            Op::SpecConstantOp => {
                let [first, second] = [3, 4].map(|index| self.value(it.operand(index)));
                match Op::from_u32(it.operand(2))? {
                    Op::CompositeExtract => first.extract(it.operands_from(4)),
                    Op::CompositeInsert => second.insert(it.operands_from(5), first),
                    Op::VectorShuffle => {
                        let both = [first.parts()?, second.parts()?].concat();
                        let pick = |&index: &u32| both.get(index as usize).cloned();
                        let picked = it.operands_from(5).iter().map(pick);
                        Some(Value::Composite(
                            picked.map(|it| it.unwrap_or(Value::Unknown)).collect(),
                        ))
                    }
                    Op::Select if first.parts().is_none() => Some(if first.unsigned()? == 1 {
                        second
                    } else {
                        self.value(it.operand(5))
                    }),
                    op => component_wise(op, zero()?, &values(it.operands_from(3))),
                }
            }
            _ => None,
        }
    }
}

impl Value {
    fn scalar(bits: u64, width: u32) -> Self {
        Self::Scalar { bits: bits & u64::MAX >> (64 - width), width }
    }

    fn width(&self) -> Option<u32> {
        let Self::Scalar { width, .. } = *self else { return None };
        Some(width)
    }

    fn unsigned(&self) -> Option<u64> {
        let Self::Scalar { bits, .. } = *self else { return None };
        Some(bits)
    }

    fn signed(&self) -> Option<i64> {
        let unused = 64 - self.width()?;
        Some((self.unsigned()? << unused).cast_signed() >> unused)
    }

    fn parts(&self) -> Option<&[Self]> {
        let Self::Composite(parts) = self else { return None };
        Some(parts)
    }

    fn extract(&self, path: &[u32]) -> Option<Self> {
        path.iter().try_fold(self, |value, &index| value.parts()?.get(index as usize)).cloned()
    }

    fn insert(&self, path: &[u32], part: Self) -> Option<Self> {
        let Some((&index, rest)) = path.split_first() else { return Some(part) };
        let mut parts = self.parts()?.to_vec();
        let place = parts.get_mut(index as usize)?;
        *place = place.insert(rest, part)?;
        Some(Self::Composite(parts.into()))
    }
}

/// Applies an operation to scalars, or to each component of vectors. The result has the type of `zero`.
fn component_wise(op: Op, zero: &Value, operands: &[Value]) -> Option<Value> {
    let Some(zeros) = zero.parts() else {
        return Some(Value::scalar(scalar_result(op, operands)?, zero.width()?));
    };
    let component = |(zero, index)| {
        let operands: Option<Vec<_>> = operands.iter().map(|it| it.extract(&[index])).collect();
        operands.and_then(|it| component_wise(op, zero, &it)).unwrap_or(Value::Unknown)
    };
    Some(Value::Composite(zeros.iter().zip(0..).map(component).collect()))
}

/// Covers every scalar integer and Boolean operation that `OpSpecConstantOp` allows in a shader.
/// Returns `None` where SPIR-V leaves the result undefined, as for a division by zero.
fn scalar_result(op: Op, operands: &[Value]) -> Option<u64> {
    let (first, last) = (operands.first()?, operands.last()?);
    let (a, b) = (first.unsigned()?, last.unsigned()?);
    let (signed_a, signed_b) = (first.signed()?, last.signed()?);
    let shift = Some(b).filter(|&shift| Some(shift) < first.width().map(u64::from));
    Some(match op {
        Op::UConvert => a,
        Op::SConvert => signed_a.cast_unsigned(),
        Op::SNegate => a.wrapping_neg(),
        Op::Not | Op::LogicalNot => !a,
        Op::IAdd => a.wrapping_add(b),
        Op::ISub => a.wrapping_sub(b),
        Op::IMul => a.wrapping_mul(b),
        Op::UDiv => a.checked_div(b)?,
        Op::UMod => a.checked_rem(b)?,
        Op::SDiv => signed_a.checked_div(signed_b)?.cast_unsigned(),
        Op::SRem => signed_a.checked_rem(signed_b)?.cast_unsigned(),
        Op::SMod => {
            // The result takes the sign of the divisor, where that of `SRem` takes the dividend's.
            let remainder = signed_a.checked_rem(signed_b)?;
            let has_wrong_sign = remainder != 0 && (remainder < 0) != (signed_b < 0);
            (if has_wrong_sign { remainder + signed_b } else { remainder }).cast_unsigned()
        }
        Op::ShiftLeftLogical => a << shift?,
        Op::ShiftRightLogical => a >> shift?,
        Op::ShiftRightArithmetic => (signed_a >> shift?).cast_unsigned(),
        Op::BitwiseOr | Op::LogicalOr => a | b,
        Op::BitwiseAnd | Op::LogicalAnd => a & b,
        Op::BitwiseXor => a ^ b,
        Op::IEqual | Op::LogicalEqual => (a == b).into(),
        Op::INotEqual | Op::LogicalNotEqual => (a != b).into(),
        Op::ULessThan => (a < b).into(),
        Op::ULessThanEqual => (a <= b).into(),
        Op::UGreaterThan => (a > b).into(),
        Op::UGreaterThanEqual => (a >= b).into(),
        Op::SLessThan => (signed_a < signed_b).into(),
        Op::SLessThanEqual => (signed_a <= signed_b).into(),
        Op::SGreaterThan => (signed_a > signed_b).into(),
        Op::SGreaterThanEqual => (signed_a >= signed_b).into(),
        Op::Select if a == 1 => operands.get(1)?.unsigned()?,
        Op::Select => b,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const BOOL: u32 = 1;
    const INT: u32 = 2;
    const SHORT: u32 = 3;
    const LONG: u32 = 4;
    const PAIR: u32 = 5;
    const MINUS_7: u32 = 10;
    const TWO: u32 = 11;
    const ZERO: u32 = 12;
    const YES: u32 = 13;
    const NO: u32 = 14;
    const HUGE: u32 = 15;
    const VECTOR: u32 = 16;
    const CHOICES: u32 = 17;
    const RESULT: u32 = 20;

    /// Evaluates one `OpSpecConstantOp` on the constants above, as `RESULT`.
    fn evaluate(of: u32, op: Op, operands: &[u32]) -> Constants {
        let expression = [&[of, RESULT, op as u32], operands].concat();
        let module: [(Op, &[u32]); 14] = [
            (Op::TypeBool, &[BOOL]),
            (Op::TypeInt, &[INT, 32, 1]),
            (Op::TypeInt, &[SHORT, 16, 1]),
            (Op::TypeInt, &[LONG, 64, 1]),
            (Op::TypeVector, &[PAIR, INT, 2]),
            (Op::SpecConstant, &[INT, MINUS_7, (-7i32).cast_unsigned()]),
            (Op::Constant, &[INT, TWO, 2]),
            (Op::ConstantNull, &[INT, ZERO]),
            (Op::SpecConstantTrue, &[BOOL, YES]),
            (Op::ConstantFalse, &[BOOL, NO]),
            (Op::Constant, &[LONG, HUGE, 5, 1]),
            (Op::SpecConstantComposite, &[PAIR, VECTOR, TWO, ZERO]),
            (Op::ConstantComposite, &[0, CHOICES, NO, YES]),
            (Op::SpecConstantOp, &expression),
        ];
        Constants::of(
            &module.map(|(op, words)| Instruction { opcode: op as u32, operands: words.into() }),
        )
    }

    #[test]
    fn signed_and_unsigned_operations_differ_on_a_negative_number() {
        use Op::*;
        #[rustfmt::skip]
        let integers = [
            (IAdd, -5), (ISub, -9), (IMul, -14), (SDiv, -3), (UDiv, 0x7fff_fffc), (SRem, -1), (SMod, 1), (UMod, 1),
            (ShiftLeftLogical, -28), (ShiftRightArithmetic, -2), (ShiftRightLogical, 0x3fff_fffe),
            (BitwiseAnd, 0), (BitwiseOr, -5), (BitwiseXor, -5),
        ];
        for (op, expected) in integers {
            let expected = i32::cast_unsigned(expected).into();
            assert_eq!(
                evaluate(INT, op, &[MINUS_7, TWO]).integer(RESULT),
                Some(expected),
                "{op:?}"
            );
        }
        let holding = [INotEqual, SLessThan, SLessThanEqual, UGreaterThan, UGreaterThanEqual];
        let failing = [IEqual, ULessThan, ULessThanEqual, SGreaterThan, SGreaterThanEqual];
        let compare = |op| evaluate(BOOL, op, &[MINUS_7, TWO]).integer(RESULT);
        assert_eq!([holding.map(compare), failing.map(compare)], [[Some(1); 5], [Some(0); 5]]);
    }

    #[test]
    fn a_result_has_the_width_of_its_type() {
        let cases: [(u32, Op, &[u32], u64); 8] = [
            (SHORT, Op::SConvert, &[MINUS_7], 0xfff9),
            (LONG, Op::SConvert, &[MINUS_7], u64::MAX - 6),
            (LONG, Op::UConvert, &[MINUS_7], 0xffff_fff9),
            (LONG, Op::IAdd, &[HUGE, HUGE], 0x2_0000_000a),
            (INT, Op::SNegate, &[MINUS_7], 7),
            (INT, Op::Not, &[MINUS_7], 6),
            (BOOL, Op::LogicalNot, &[YES], 0),
            (INT, Op::Select, &[NO, MINUS_7, TWO], 2),
        ];
        for (of, op, operands, expected) in cases {
            assert_eq!(evaluate(of, op, operands).integer(RESULT), Some(expected), "{op:?}");
        }
    }

    #[test]
    fn vectors_are_evaluated_by_component() {
        let pair = |op, operands| evaluate(PAIR, op, operands).integers(RESULT).unwrap();
        assert_eq!(pair(Op::IAdd, &[VECTOR, VECTOR]), [4, 0]);
        assert_eq!(pair(Op::VectorShuffle, &[VECTOR, VECTOR, 1, 2]), [0, 2]);
        assert_eq!(pair(Op::CompositeInsert, &[TWO, VECTOR, 1]), [2, 2]);
        assert_eq!(pair(Op::Select, &[CHOICES, CHOICES, VECTOR]), [2, 1]);
        assert_eq!(evaluate(INT, Op::CompositeExtract, &[VECTOR, 0]).integer(RESULT), Some(2));
    }

    #[test]
    fn an_undefined_result_has_no_value() {
        for (op, operands) in [
            (Op::SDiv, [TWO, ZERO]),
            (Op::UMod, [TWO, ZERO]),
            (Op::ShiftLeftLogical, [TWO, MINUS_7]),
        ] {
            assert_eq!(evaluate(INT, op, &operands).integer(RESULT), None, "{op:?}");
        }
    }
}
