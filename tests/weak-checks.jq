# Reads a script's syntax tree from shfmt, and prints "LINE: why" for each check that cannot fail.
# set -e ignores a failure after "!", and before "&&", "||" and "|".
# shfmt numbers its operators anew between versions, so $operators is its tree of: a && b || c | d

($operators.Stmts[0].Cmd | { and: .X.Cmd.Op, or: .Op, pipe: .Y.Cmd.Op }) as $op |

def words: [.Cmd | select(.Type == "CallExpr") | .Args[]? | .Parts[0].Value // ""];
def name: words[0] // "";
def is($operator): .Cmd.Type == "BinaryCmd" and .Cmd.Op == $operator;
def complain($why): "\(.Pos.Line): \($why)";

# A command that is run only for its status.
def is_check:
	if is($op.pipe) then .Cmd.Y | is_check
	else (.Cmd.Type | IN("TestClause", "ArithmCmd"))
		or (name | test("^(\\[|test|cmp|eventually|(assert|refute).*)$"))
		or (name == "grep" and any(words[]; test("^-[a-zA-Z]*q")))
	end;

def cannot_fail: .Cmd.Type == "CallExpr" and .Cmd.Args == null and all(.. | objects; .Type != "CmdSubst");
def jumps: name | IN("break", "continue", "exit", "return");

# $is_result: the statement's status becomes that of its function or subshell.
def statement($is_result):
	def list($is_result): . // [] | (.[:-1][] | statement(false)), (.[-1:][] | statement($is_result));
	def branches: (.Then | list($is_result)), (.Else // empty | branches);

	if .Negated then select($is_result | not) | complain("set -e ignores a leading !; use refute")
	elif .Background then select(is_check) | complain("a check in the background cannot fail")
	elif is($op.and) then
		select($is_result or (.Cmd.X | cannot_fail) or (.Cmd.Y | jumps) | not) |
		complain("set -e ignores a failure before &&; use two statements, or if")
	elif is($op.or) then
		(select((.Cmd.X | is_check) and (.Cmd.Y | name | IN("true", ":"))) |
			complain("a check before || true cannot fail")),
		(.Cmd.Y | statement($is_result))
	elif is($op.pipe) then
		(select(.Cmd.X | is_check) | complain("a check before | cannot fail")),
		(.Cmd.X | statement(true)), (.Cmd.Y | statement(true))
	elif .Cmd.Type == "Block" then .Cmd.Stmts | list($is_result)
	elif .Cmd.Type == "Subshell" then .Cmd.Stmts | list(true)
	elif .Cmd.Type == "IfClause" then .Cmd | branches
	elif .Cmd.Type == "CaseClause" then .Cmd.Items[]?.Stmts | list($is_result)
	elif .Cmd.Type | IN("ForClause", "WhileClause") then .Cmd.Do | list(false)
	elif .Cmd.Type == "FuncDecl" then .Cmd.Body | statement(true)
	elif .Cmd.Type == "TestDecl" then
		(.Cmd.Body | statement(false)),
		(.Cmd.Body.Cmd.Stmts[-1] | select(name == "run" and (words[1] | test("^(!|-[0-9]+)$") | not)) |
			complain("run passes whatever the status, and nothing looks at it"))
	else empty
	end;

# These helpers call their command with set -e off, so that only its last status counts.
def conditions:
	[.. | objects | select(has("Cmd")) | select(name | IN("eventually", "assert", "refute", "run")) |
		first(words[1:][] | select(test("^[-!]") | not))] as $called |
	.. | objects | select(.Type == "FuncDecl" and (.Name.Value | IN($called[]))) |
	.Body.Cmd.Stmts[:-1][]? | select(is_check) |
	complain("this function is called with set -e off; add || return");

(.Stmts[]? | statement(false)), conditions
