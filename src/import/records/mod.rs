//! TableGen records, reduced to the classes and fields that the importer reads.

mod json;
mod signatures;
mod text;

use crate::diagnostic::wording;
use crate::id::{Map, OrderedSet, Set};
use encoding_rs_io::DecodeReaderBytesBuilder;
use std::io::{BufReader, Read};
use std::sync::LazyLock;

const CLASSES: &str = "Target Instruction Register RegisterTuples RegisterClass RegisterOperand Operand OptionalDefOperand
    PointerLikeRegClass RegClassByHwMode Processor ProcessorAlias
    SchedMachineModel ProcessorItineraries InstrItinData InstrStage ComboFuncData
    ProcResourceUnits ProcResGroup SchedWrite SchedRead WriteSequence WriteRes SchedWriteRes ReadAdvance SchedReadAdvance SchedVar
    SchedVariant InstRW ItinRW SchedAlias SchedPredicate MCSchedPredicate SchedPredicateBase MCInstPredicate MCTrue MCFalse CheckNot
    CheckAll CheckAny CheckOpcode CheckIsRegOperand CheckIsVRegOperand CheckIsImmOperand CheckSameRegOperand CheckRegOperand
    CheckRegOperandSimple CheckInvalidRegOperand CheckImmOperand CheckImmOperand_s CheckImmOperandSimple CheckImmOperandLT
    CheckImmOperandGT CheckNumOperands CheckNonPortable CheckFunctionPredicate CheckFunctionPredicateWithTII TIIPredicate
    MCReturnStatement MCOpcodeSwitchCase MCOpcodeSwitchStatement RegisterFile RetireControlUnit LoadQueue StoreQueue STIPredicate
    STIPredicateDecl InstructionEquivalenceClass Pattern PatFrags SDNode ComplexPattern Intrinsic PredicateOp SubtargetFeature
    Fusion FusionPredicateWithMCInstPredicate TieReg SameReg FirstInstHasSameReg SecondInstHasSameReg WildcardPred OneUsePred
    Predicate RISCVVPseudo FeatureSchedPredicate AllOfSchedPreds AnyOfSchedPreds NotSchedPred TargetSpecializedStandardPseudoInstruction";

const FIELDS: &str = "Alias Feature FunctionName OutOperandList InOperandList Defs Uses SchedRW Itinerary MemberList RegClass MIOperandInfo SubRegs Objects
    isPseudo hasDelaySlot isArtificial hasNoSchedulingInfo mayLoad mayStore hasSideEffects isBranch isIndirectBranch isBarrier isCall isReturn variadicOpsAreDefs
    Target FirstOpIdx SecondOpIdx AsmString Constraints Pattern PatternToMatch ResultInstrs Fragments Properties IntrProperties CoveredBySubRegs isConstant PositionOrder
    Aliases Implies OpEnc BaseInstr VLMul SEW ReorderBufferSize MaxRetirePerCycle QueueDescriptor RegClasses RegCosts NumPhysRegs
    AllowMoveElimination MaxMovesEliminatedPerCycle AllowZeroMoveEliminationOnly Declaration Classes OperandIndices
    Name SchedModel ProcItin Features TuneFeatures IssueWidth MicroOpBufferSize LoopMicroOpBufferSize LoadLatency HighLatency
    MispredictPenalty Itineraries PostRAScheduler CompleteModel EnableIntervals NoModel FU IID TheClass NumMicroOps Stages
    OperandCycles Bypasses Cycles Units TimeInc Kind TheComboFunc FuncList NumUnits Super BufferSize Resources Writes Repeat
    ProcResources ReleaseAtCycles AcquireAtCycles ResourceCycles StartAtCycles Latency BeginGroup EndGroup SingleIssue RetireOOO
    Unsupported WriteType ValidWrites CycleTunables ReadType Predicate Selected Variants Variadic OperandReadWrites Instrs
    MatchedItinClasses MatchRW AliasRW Pred Predicates ValidOpcodes OpIndex FirstIndex SecondIndex FunctionMapper Reg ImmVal NumOps
    CodeBlock MCInstFnName MachineInstrFnName TIIPtrName Body Opcodes CaseStmt Cases DefaultCase subunit_name
    UnsupportedFeatures";

/// Targets define MDL's own attribute themselves, so its spelling varies.
pub const SUBUNITS: &str = "SubUnits";

fn known(words: &Set<&'static str>, word: &str) -> Option<&'static str> {
    words
        .get(word)
        .copied()
        .or(word.get(..7).is_some_and(|start| start.eq_ignore_ascii_case("subunit")).then_some(SUBUNITS))
}

fn known_class(word: &str) -> Option<&'static str> {
    static WORDS: LazyLock<Set<&str>> = LazyLock::new(|| CLASSES.split_whitespace().collect());
    known(&WORDS, word)
}

fn known_field(word: &str) -> Option<&'static str> {
    static WORDS: LazyLock<Set<&str>> = LazyLock::new(|| FIELDS.split_whitespace().collect());
    known(&WORDS, word)
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Value {
    /// `?`, or something that the importer has no use for.
    #[default]
    Unset,
    Number(i64),
    Text(Box<str>),
    Record(u32),
    /// Also `bits`, with the lowest first.
    List(Vec<Value>),
    /// The operator, and each argument with its `$name`.
    Dag(u32, Vec<(Value, Option<Box<str>>)>),
}

#[derive(Debug, Default)]
struct Contents {
    classes: Vec<&'static str>,
    fields: Vec<(&'static str, Value)>,
    whole: Option<Box<Whole>>,
}

/// All that a processor has, whatever the target calls it, since it must be written back.
#[derive(Debug, Default)]
pub struct Whole {
    /// Each class follows those that it derives from.
    pub classes: Vec<String>,
    pub fields: Vec<(String, Value)>,
    /// The fields written as `[{ }]`, which backends paste without quotes. A JSON dump does not tell.
    pub code_fields: Vec<String>,
}

#[derive(Debug, Default)]
pub struct Records {
    names: OrderedSet<Box<str>>,
    /// `None` for a name that has been used but not defined.
    contents: Vec<Option<Contents>>,
    /// The records that have a known class, by name.
    sorted: Vec<u32>,
    /// For each class of processors that can be called with them, the fields that its arguments set.
    /// A JSON dump has no classes.
    pub signatures: Map<String, Vec<&'static str>>,
}

/// Reads the output of `llvm-tblgen --print-records` or `--dump-json`. The error says what is wrong with it.
pub fn read(mut input: impl Read) -> Result<Records, String> {
    const BUFFER: usize = 1 << 18;
    // Behind `dyn`, the parsers are compiled once for files and pipes.
    let input: &mut dyn Read = &mut input;
    // A dump has hundreds of megabytes, so UTF-8 passes unchecked, and only the fields that we keep are decoded.
    let mut decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
    // The decoder's first read can be too short to tell the two formats apart.
    let mut start = Vec::new();
    decoded.by_ref().take(BUFFER as u64).read_to_end(&mut start).map_err(|error| wording::cause(&error))?;
    let input = BufReader::with_capacity(BUFFER, start.as_slice().chain(decoded));
    let mut records = Records::default();
    if start.trim_ascii_start().starts_with(b"{") {
        json::read(input, &mut records)?;
    } else {
        text::read(input, &mut records)?;
    }
    if let Some(missing) = records.contents.iter().position(Option::is_none) {
        return Err(format!(
            "it is cut short: the record `{}` is used but never defined",
            records.names[missing]
        ));
    }
    let mut sorted: Vec<u32> = (0..records.contents.len() as u32)
        .filter(|&id| !records.get(id).contents().classes.is_empty())
        .collect();
    sorted.sort_by_cached_key(|&id| natural_key(&records.names[id as usize]));
    records.sorted = sorted;
    Ok(records)
}

/// Orders `r2` before `r10`, as TableGen does.
pub fn natural_key(name: &str) -> Vec<u8> {
    let mut key = Vec::with_capacity(name.len() + 4);
    for run in name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
        if run[0].is_ascii_digit() {
            key.extend([b'0', run.len() as u8]);
        }
        key.extend(run);
    }
    key
}

impl Records {
    fn id(&mut self, name: &str) -> u32 {
        self.names.get_index_of(name).unwrap_or_else(|| {
            self.contents.push(None);
            self.names.insert_full(name.into()).0
        }) as u32
    }

    fn define(&mut self, name: &str, mut contents: Contents) {
        // Such a record only gives a standard instruction the target's pointer class.
        if contents.classes.contains(&"TargetSpecializedStandardPseudoInstruction") {
            contents = Contents::default();
        }
        // Of any other record only the name matters, and that only if something names it.
        if !contents.classes.is_empty() || !name.starts_with("anonymous_") || self.names.contains(name) {
            let id = self.id(name);
            self.contents[id as usize] = Some(contents);
        }
    }

    /// Like `id`, for a name inside a value. An anonymous record may have gone by unrecorded.
    fn mention(&mut self, name: &str) -> u32 {
        let id = self.id(name);
        if name.starts_with("anonymous_") {
            self.contents[id as usize].get_or_insert_default();
        }
        id
    }

    pub fn get(&self, id: u32) -> Record<'_> {
        Record { records: self, id }
    }

    pub fn named(&self, name: &str) -> Option<Record<'_>> {
        self.names.get_index_of(name).map(|id| self.get(id as u32))
    }

    /// The records of a class, by name.
    pub fn of_class<'a>(&'a self, class: &'a str) -> impl Iterator<Item = Record<'a>> + Clone {
        self.sorted.iter().map(|&id| self.get(id)).filter(move |record| record.is(class))
    }
}

#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub records: &'a Records,
    id: u32,
}

impl PartialEq for Record<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for Record<'_> {}

impl std::hash::Hash for Record<'_> {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.id.hash(state);
    }
}

impl<'a> Record<'a> {
    fn contents(self) -> &'a Contents {
        static NOTHING: Contents = Contents { classes: Vec::new(), fields: Vec::new(), whole: None };
        self.records.contents[self.id as usize].as_ref().unwrap_or(&NOTHING)
    }

    pub fn name(self) -> &'a str {
        &self.records.names[self.id as usize]
    }

    pub fn whole(self) -> Option<&'a Whole> {
        self.contents().whole.as_deref()
    }

    pub fn is_anonymous(self) -> bool {
        self.name().starts_with("anonymous_")
    }

    pub fn is(self, class: &str) -> bool {
        self.contents().classes.contains(&class)
    }

    pub fn value(self, field: &str) -> &'a Value {
        self.contents().fields.iter().find(|entry| entry.0 == field).map_or(&Value::Unset, |entry| &entry.1)
    }

    pub fn number(self, field: &str) -> Option<i64> {
        if let Value::Number(number) = self.value(field) { Some(*number) } else { None }
    }

    /// The value of a `bits` field, if all are known.
    pub fn bits(self, field: &str) -> Option<i64> {
        let Value::List(bits) = self.value(field) else { return self.number(field) };
        bits.iter().rev().try_fold(0i64, |value, bit| match bit {
            Value::Number(bit) => value.checked_mul(2)?.checked_add(*bit),
            _ => None,
        })
    }

    pub fn flag(self, field: &str) -> bool {
        self.number(field).is_some_and(|bit| bit != 0)
    }

    pub fn text(self, field: &str) -> &'a str {
        if let Value::Text(text) = self.value(field) { text } else { "" }
    }

    pub fn record(self, field: &str) -> Option<Record<'a>> {
        self.value(field).record(self.records)
    }

    pub fn list(self, field: &str) -> &'a [Value] {
        if let Value::List(items) = self.value(field) { items } else { &[] }
    }

    pub fn records(self, field: &str) -> impl Iterator<Item = Record<'a>> + Clone + use<'a> {
        self.list(field).iter().filter_map(move |item| item.record(self.records))
    }

    pub fn numbers(self, field: &str) -> impl Iterator<Item = i64> + Clone + use<'a> {
        self.list(field)
            .iter()
            .filter_map(|item| if let Value::Number(number) = item { Some(*number) } else { None })
    }

    pub fn arguments(self, field: &str) -> &'a [(Value, Option<Box<str>>)] {
        if let Value::Dag(_, arguments) = self.value(field) { arguments } else { &[] }
    }
}

impl Value {
    pub fn record<'a>(&self, records: &'a Records) -> Option<Record<'a>> {
        if let Value::Record(id) = self { Some(records.get(*id)) } else { None }
    }
}
