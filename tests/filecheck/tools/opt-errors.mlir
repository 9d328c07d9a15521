// Each failure is a message and a non-zero exit.
// RUN: not npuc-opt %s 2> %t
// RUN: not npuc-opt %t.missing.onnx 2>> %t
// RUN: not npuc-opt %s -p no-such-pass 2>> %t
// RUN: not npuc-opt %s -o %t.onnx 2>> %t
// RUN: echo "nn.nothing" | not npuc-opt 2>> %t
// RUN: filecheck %s < %t

// CHECK:      npuc-opt: error: {{.*}}opt-errors.mlir:17:3: nn.relu: the result is float32[2], not float32[3]
// CHECK-NEXT: %y = nn.relu %x
// CHECK-NEXT: npuc-opt: error: cannot read {{.*}}missing.onnx: No such file
// CHECK-NEXT: npuc-opt: error: --passes: {{.*}}no-such-pass
// CHECK-NEXT: npuc-opt: error: cannot write {{.*}}.onnx: the output is IR
// CHECK-NEXT: npuc-opt: error: stdin:{{[0-9]+:[0-9]+}}
// CHECK-NOT:  Traceback
func.func @wrong(%x: tensor<2xf32>) {
  %y = nn.relu %x : (tensor<2xf32>) -> tensor<3xf32>
  func.return
}
