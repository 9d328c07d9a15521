"""`npuc-opt`: `xdsl-opt` with our dialects and passes, which keeps weights and reports errors."""

import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from functools import partial
from io import StringIO
from pathlib import Path
from time import perf_counter
from typing import IO

from xdsl.dialects.builtin import ModuleOp
from xdsl.universe import XDSL_UNIVERSE
from xdsl.utils.arg_spec import parse_spec
from xdsl.utils.exceptions import ArgSpecParseError, DiagnosticException, ParseError
from xdsl.xdsl_opt_main import xDSLOptMain

from ..api.graph import narrow
from ..api.passes import all_passes, new_context
from ..dialects.tensor_data import collecting_references
from ..dialects.tensor_store import sidecar_of
from ..dialects.verification import verify_module
from ..errors import Error, blaming, reporting_limits
from ..formats.files import writing
from ..formats.ir import parse_ir, stream_ir, write_ir
from ..formats.ir_printer import IRTarget, ir_text
from ..inputs import note_input
from ..kernels.arrays import Array
from ..rewrites.pipeline import stages
from ..rewrites.tally import Tally, counting_rewrites
from ..version import __version__
from .loading import add_load, files_to_load, loading
from .named_values import add_narrowing, blaming_flags, given_shapes
from .opt_targets import TARGETS, CodeTarget, code_target
from .options import ENGINES, add_inputs, given_feeds, positive
from .output import log
from .plugin import UNIVERSE, other_packages
from .process import FAILED


class _Opt(xDSLOptMain):
    version_format = f"npuc-opt {__version__}, on xDSL {{xdsl_version}}"

    def __init__(self, args: Sequence[str] | None) -> None:
        super().__init__("Run passes over an ONNX model or npuc's IR.", args)
        self._programs: list[str] = []
        self._tensors: dict[str, Array] = {}
        self._code_target = code_target(self.args.target)
        if (self.args.engine or self.args.input) and not self.args.verify_each:
            raise Error("--engine and --input are for --verify-each")
        if self.args.input_file == "-":
            self.args.input_file = None
        if self.args.output_file == "-":
            self.args.output_file = None
        if self.args.output_file is not None:
            if Path(self.args.output_file).suffix.lower() == ".onnx":
                raise Error(f"cannot write {self.args.output_file}: the output is IR, not ONNX")
            self.args.print_debuginfo = True  # A saved model keeps the names of its nodes.

    def register_all_arguments(self, arg_parser: ArgumentParser) -> None:
        super().register_all_arguments(arg_parser)
        add_narrowing(arg_parser)
        add_load(arg_parser)
        arg_parser.add_argument(
            "--verify-each",
            action="store_true",
            help="run the module after each pass, and name the first that changes its results",
        )
        arg_parser.add_argument(
            "--engine",
            choices=ENGINES,
            help="what runs loop IR for --verify-each (default: numpy)",
        )
        add_inputs(arg_parser)
        arg_parser.add_argument(
            "--max-rewrites",
            type=_count,
            metavar="N",
            help="let only the first N rewrites of rules happen, and name the last",
        )

    # Not through xDSL's multiverse: there, a name that two packages use is fatal.

    def register_all_dialects(self) -> None:
        self.ctx = new_context(other_packages().all_dialects)

    def register_all_frontends(self) -> None:
        self.available_frontends |= XDSL_UNIVERSE.all_frontends | UNIVERSE.all_frontends

    def register_all_passes(self) -> None:
        self.available_passes |= (
            other_packages().all_passes | XDSL_UNIVERSE.all_passes | all_passes()
        )

    def register_all_targets(self) -> None:
        self.available_targets |= TARGETS | XDSL_UNIVERSE.all_targets
        self.available_targets["mlir"] = lambda: IRTarget

    def setup_pipeline(self) -> None:
        try:
            super().setup_pipeline()
        except ValueError as error:
            raise Error(f"--passes: {error}") from error

    def get_input_stream(self) -> tuple[IO[bytes], str]:
        try:
            stream, extension = super().get_input_stream()
        except OSError as error:
            raise Error(f"cannot read {self.get_input_name()}: {error.strerror}") from error
        frontend = extension.lower() if extension.lower() in UNIVERSE.all_frontends else "mlir"
        if self.args.frontend:
            frontend = parse_spec(self.args.frontend).name
        if self.args.input_file is not None:
            path = Path(self.args.input_file)
            note_input(path, "mlir" if frontend == self.args.target == "mlir" else None)
            note_input(sidecar_of(path.resolve()))
        return stream, frontend

    def parse_chunk(
        self, chunk: IO[bytes], file_extension: str, start_offset: int = 0
    ) -> ModuleOp | None:
        if file_extension == "tflite":  # It is cut and resized as it is read.
            from ..formats.tflite.reader.importer import read_tflite

            outputs: list[str] = self.args.output_tensor or []
            return read_tflite(chunk, self.get_input_name(), outputs, given_shapes(self.args))
        if file_extension != "mlir":
            return super().parse_chunk(chunk, file_extension, start_offset)
        try:
            return parse_ir(
                chunk.read(),
                self.get_input_name(),
                self.ctx,
                lines_before=start_offset,
                implicit_module=not self.args.no_implicit_module,
                verify=not self.args.disable_verify,
            )
        except Error as error:
            raise DiagnosticException(str(error)) from error  # For --verify-diagnostics.

    def apply_passes(self, prog: ModuleOp) -> None:
        try:
            with blaming(self.get_input_name()):
                with blaming_flags():
                    narrow(prog, given_shapes(self.args), self.args.output_tensor or [])
                with counting_rewrites(self.args.max_rewrites) as tally:
                    self._run_pipeline(prog, tally)
                if tally.limit is not None:
                    log(f"rewrite {tally.count} was the last: {tally.last or 'none was made'}")
        except Error as error:
            raise DiagnosticException(str(error)) from error  # For --verify-diagnostics.

    def _run_pipeline(self, module: ModuleOp, tally: Tally) -> None:
        """As xDSL does, but a pass that stands for others is timed and printed as those."""
        previous = checker = None
        if self.args.verify_each:
            from ..api.pass_checker import PassChecker  # On demand, as it loads LLVM.

            checker = PassChecker(module, given_feeds(self.args), self.args.engine or "numpy")
        for stage in stages(module, self.pipeline.passes):
            if previous and self.args.print_between_passes:
                print(f"IR after {previous.name}:\n{ir_text(module)}\n\n\n")
            first_rewrite = tally.count + 1
            if checker:
                checker.remember(module)
            start = perf_counter()
            stage.apply(self.ctx, module)
            if self.args.time_passes:
                print(f"Pass {stage.name} took {perf_counter() - start} seconds")
            if not self.args.disable_verify:
                with blaming(f"after {stage.name}"):
                    verify_module(module)
            if checker:
                rewrites = range(first_rewrite, tally.count + 1)
                checker.check(module, stage.name, partial(stage.apply, self.ctx), rewrites)
            previous = stage

    def prepare_output(self) -> IO[str]:
        """A file is left alone until everything has succeeded."""
        return sys.stdout if self.args.output_file is None else StringIO()

    def output_resulting_program(self, prog: ModuleOp) -> str:
        if self._code_target and self._code_target.takes(prog):
            return self._output_code(self._code_target, prog)
        with collecting_references() as tensors:
            text = super().output_resulting_program(prog)
        if self.args.output_file is None:
            stream_ir(text, tensors, sys.stdout)
        else:
            self._programs.append(text)
            self._tensors |= tensors
        return ""

    def _output_code(self, target: CodeTarget, module: ModuleOp) -> str:
        with blaming(f"-t {target.name}"):
            if self.args.output_file is None:
                return target.text(module)
            if self.args.split_input_file:
                raise Error("one file cannot hold the code for each part of a split input")
            path = Path(self.args.output_file)
            content = target.content(module, path.suffix.lower())
        with writing(path) as file:
            file.write(content)
        return ""

    @reporting_limits()
    def run(self) -> None:
        super().run()
        if self._programs:
            write_ir("// -----\n".join(self._programs), self._tensors, Path(self.args.output_file))


def _count(text: str) -> int:
    return 0 if text == "0" else positive(text)


def execute(args: Sequence[str] | None) -> int:
    try:
        with loading(files_to_load(args)):
            _Opt(args).run()
    except (Error, ParseError, ArgSpecParseError, DiagnosticException) as error:
        print(f"npuc-opt: error: {error}", *_marked_lines(error), sep="\n", file=sys.stderr)
        return FAILED
    return 0


def _marked_lines(error: BaseException) -> list[str]:
    """The op that a diagnostic points at, out of the whole module that xDSL attaches to it."""
    lines = "\n".join(getattr(error, "__notes__", ())).splitlines()
    return [lines[i - 1].strip() for i, line in enumerate(lines) if line.lstrip().startswith("^^")]
