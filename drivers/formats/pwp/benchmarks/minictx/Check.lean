/-
Usage: lean --run Check.lean REFERENCE.olean SUBMISSION.olean MARK

Prints one word, and perhaps a name. The submission is only read as data and replayed through the kernel, so
none of its macros, options or programs has a say. In the reference, the proofs to be found hold the string MARK.
-/
import Lean.Replay
import Lean.Util.Path
import Lean.Util.FoldConsts
import Lean.Util.FindExpr

open Lean

def body : ConstantInfo → Option Expr
  | .defnInfo info => some info.value
  | .thmInfo info => some info.value
  | .opaqueInfo info => some info.value
  | _ => none

def shape : ConstantInfo → String × List Name
  | .axiomInfo _ => ("axiom", [])
  | .defnInfo _ => ("def", [])
  | .thmInfo _ => ("theorem", [])
  | .opaqueInfo _ => ("opaque", [])
  | .inductInfo info => (s!"inductive {info.numParams}", info.ctors)
  | _ => ("derived", [])

def sameType (a b : ConstantInfo) : Bool := a.type == b.type && a.levelParams == b.levelParams

def same (a b : ConstantInfo) : Bool := sameType a b && shape a == shape b && body a == body b

def mentions (info : ConstantInfo) : List Name :=
  info.type.getUsedConstants.toList ++ ((body info).map (·.getUsedConstants.toList)).getD [] ++ (shape info).2

def byName (data : ModuleData) : NameMap ConstantInfo :=
  data.constants.foldl (fun all info => all.insert info.name info) {}

/-- The first of these names, or of those that give them their meaning, that the submission has changed. -/
partial def firstChanged (given found : NameMap ConstantInfo) (seen : NameSet) : List Name → Option Name
  | [] => none
  | name :: rest =>
    match given.find? name with
    | none => firstChanged given found seen rest
    | some info =>
      if seen.contains name then firstChanged given found seen rest
      else if (found.find? name).any (same info) then
        firstChanged given found (seen.insert name) (mentions info ++ rest)
      else some name

def judge (reference submission : ModuleData) (mark : String) : IO String := do
  let given := byName reference
  let found := byName submission
  let marked (info : ConstantInfo) := (body info).any fun value => (value.find? (· == mkStrLit mark)).isSome
  let goals := reference.constants.filter fun info =>
    marked info && !(privateToUserName? info.name |>.getD info.name).isInternal
  if goals.isEmpty then return "goalless"
  if reference.imports.map (·.module) != submission.imports.map (·.module) then return "imports"
  for goal in goals do
    let some proved := found.find? goal.name | return s!"missing {goal.name}"
    if proved.isUnsafe || proved.isPartial then return s!"missing {goal.name}"
    unless sameType goal proved do return s!"changed {goal.name}"
    if let some name := firstChanged given found {} goal.type.getUsedConstants.toList then
      return s!"changed {name}"
  let imported ← importModules reference.imports {}
  for info in submission.constants do
    if (given.find? info.name).any (fun old => same old info && !marked old) then continue
    if info matches .axiomInfo _ then return s!"axiom {info.name}"
    for name in mentions info do
      if name == ``sorryAx then return s!"sorry {info.name}"
      let trusted := [``propext, ``Classical.choice, ``Quot.sound].contains name || info.isUnsafe
      if !trusted && (imported.find? name matches some (.axiomInfo _)) then return s!"axiom {name}"
      if [`Lean.reduceBool, `Lean.reduceNat].contains name then return s!"axiom {name}"
  try
    discard <| imported.replay (submission.constants.foldl (fun all info => all.insert info.name info) {})
    return "proved"
  catch _ => return "rejected"

def main (arguments : List String) : IO Unit := do
  let [reference, submission, mark] := arguments | throw (IO.userError "three arguments are needed")
  initSearchPath (← findSysroot)
  let (given, _) ← readModuleData reference
  IO.println "ready"
  (← IO.getStdout).flush
  let (found, _) ← readModuleData submission
  IO.println (← judge given found mark)
