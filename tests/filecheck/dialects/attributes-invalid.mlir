// Nothing that is written is dropped, merged or coerced: it is an error at its line.
// RUN: npuc-opt %s --split-input-file --verify-diagnostics --parsing-diagnostics | filecheck %s

// CHECK: attributes-invalid.mlir:6:{{[0-9]+}}: nn.leaky_relu: unknown property alhpa; it has alpha
func.func @main(%x: tensor<2xf32>) {
  %y = nn.leaky_relu %x {alhpa = 0.5} : (tensor<2xf32>) -> tensor<2xf32>
  func.return
}

// -----

// CHECK: attributes-invalid.mlir:15:{{[0-9]+}}
// CHECK: {{^ +}}nn.leaky_relu: unknown property alhpa; it has alpha
func.func @main(%x: tensor<2xf32>) {
  %y = nn.leaky_relu %x alhpa = 0.5 : (tensor<2xf32>) -> tensor<2xf32>
  func.return
}

// -----

// CHECK: attributes-invalid.mlir:24:{{[0-9]+}}
// CHECK: {{^ +}}nn.leaky_relu: alpha is given twice
func.func @main(%x: tensor<2xf32>) {
  %y = nn.leaky_relu %x alpha = 0.5 alpha = 0.2 : (tensor<2xf32>) -> tensor<2xf32>
  func.return
}

// -----

// CHECK: attributes-invalid.mlir:32:{{[0-9]+}}: nn.leaky_relu: alpha is given twice
func.func @main(%x: tensor<2xf32>) {
  %y = nn.leaky_relu %x alpha = 0.5 {alpha = 0.2} : (tensor<2xf32>) -> tensor<2xf32>
  func.return
}

// -----

// CHECK: attributes-invalid.mlir:{{[0-9:]+}}
// CHECK: {{^ +}}"0.5" has the wrong type
func.func @main(%x: tensor<2xf32>) {
  %y = nn.leaky_relu %x alpha = "0.5" : (tensor<2xf32>) -> tensor<2xf32>
  func.return
}

// -----

// CHECK: attributes-invalid.mlir:{{[0-9:]+}}
// CHECK: {{^ +}}the number is too large
func.func @main(%x: tensor<2xf32>) {
  %y = nn.leaky_relu %x alpha = 1.0e999 : (tensor<2xf32>) -> tensor<2xf32>
  func.return
}

// -----

// CHECK: attributes-invalid.mlir:{{[0-9:]+}}
// CHECK: {{^ +}}true has the wrong type
func.func @main(%x: tensor<2xf32>) {
  %y = nn.softmax %x axis = true : (tensor<2xf32>) -> tensor<2xf32>
  func.return
}

// -----

// CHECK: attributes-invalid.mlir:{{[0-9:]+}}
// CHECK: {{^ +}}18446744073709551615 has the wrong type
func.func @main(%x: tensor<2xf32>) {
  %y = nn.softmax %x axis = 18446744073709551615 : (tensor<2xf32>) -> tensor<2xf32>
  func.return
}

// -----

// CHECK: attributes-invalid.mlir:{{[0-9:]+}}
// CHECK: {{^ +}}2 has the wrong type
func.func @main(%x: tensor<2xf32>) {
  %y = nn.reduce_sum %x keepdims = 2 : (tensor<2xf32>) -> tensor<2xf32>
  func.return
}

// -----

// CHECK: attributes-invalid.mlir:{{[0-9:]+}}: nn.softmax: axis: 0.5 has the wrong type
func.func @main(%x: tensor<2xf32>) {
  %y = "nn.softmax"(%x) <{axis = 0.5}> : (tensor<2xf32>) -> tensor<2xf32>
  func.return
}

// -----

// CHECK: attributes-invalid.mlir:{{[0-9:]+}}: nn.clip: omitted must list
func.func @main(%x: tensor<2xf32>) {
  %y = "nn.clip"(%x) <{omitted = array<i64: 7>}> : (tensor<2xf32>) -> tensor<2xf32>
  func.return
}

// -----

// CHECK: attributes-invalid.mlir:{{[0-9:]+}}: nn.cast_like: bad round_mode 'odd'
func.func @main(%x: tensor<2xf32>) {
  %y = nn.cast_like %x, %x round_mode = "odd" : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  func.return
}

// -----

// CHECK: attributes-invalid.mlir:{{[0-9:]+}}
// CHECK: {{^ +}}100000.0 is not a value of type float16
func.func @main(%x: tensor<2xf32>) {
  %y = nn.constant <100000.0 : tensor<f16>>
  func.return
}

// -----

// CHECK: attributes-invalid.mlir:{{[0-9:]+}}: nn.constant: value is given twice
func.func @main(%x: tensor<2xf32>) {
  %y = nn.constant <1.0 : tensor<f32>> {value = 2.0}
  func.return
}

// -----

// CHECK: attributes-invalid.mlir:{{[0-9:]+}}: nn.relu: the encoding of
func.func @main(%x: tensor<2xf32>) {
  %y = nn.relu %x : (tensor<2xf32>) -> tensor<?xf32, ["N", "M"]>
  func.return
}

// -----

// CHECK: attributes-invalid.mlir:{{[0-9:]+}}: nn.relu: unknown attribute module.iner; did you mean module.inner?
func.func @main(%x: tensor<2xf32>) {
  %y = nn.relu %x {module.iner = "a"} : (tensor<2xf32>) -> tensor<2xf32>
  func.return
}

// -----

// CHECK: attributes-invalid.mlir:{{[0-9:]+}}: nn.relu: module.inner cannot be 1 : i64
func.func @main(%x: tensor<2xf32>) {
  %y = nn.relu %x {module.inner = 1} : (tensor<2xf32>) -> tensor<2xf32>
  func.return
}

// -----

// CHECK: attributes-invalid.mlir:{{[0-9:]+}}: nn.relu: npuc.target has no meaning here
func.func @main(%x: tensor<2xf32>) {
  %y = nn.relu %x {npuc.target = "cpu"} : (tensor<2xf32>) -> tensor<2xf32>
  func.return
}

// -----

// CHECK: attributes-invalid.mlir:{{[0-9:]+}}: func.func: input 0: unknown attribute nn.nmae
func.func @main(%x: tensor<2xf32> {nn.nmae = "x"}) {
  %y = nn.relu %x : (tensor<2xf32>) -> tensor<2xf32>
  func.return
}

// -----

// CHECK: attributes-invalid.mlir:{{[0-9:]+}}: func.func: input 0: unknown attribute name
func.func @main(%x: tensor<2xf32> {name = "x"}) {
  %y = nn.relu %x : (tensor<2xf32>) -> tensor<2xf32>
  func.return
}

// -----

// CHECK: attributes-invalid.mlir:{{[0-9:]+}}: func.func: input 'input0' is float32[2]; its default is float32[3]
func.func @main(%x: tensor<2xf32> {nn.default = #nn.tensor<1.0 : tensor<3xf32>>}) {
  %y = nn.relu %x : (tensor<2xf32>) -> tensor<2xf32>
  func.return
}

// -----

// CHECK: attributes-invalid.mlir:{{[0-9:]+}}: func.func: two inputs are named 'x'
func.func @main(%x: tensor<2xf32> {nn.name = "x"}, %z: tensor<2xf32> {nn.name = "x"}) {
  %y = nn.relu %x : (tensor<2xf32>) -> tensor<2xf32>
  func.return
}

// -----

// CHECK: attributes-invalid.mlir:{{[0-9:]+}}: func.func: two outputs are named 'output1'
func.func @main(%x: tensor<2xf32>) -> (tensor<2xf32> {nn.name = "output1"}, tensor<2xf32>) {
  %y = nn.relu %x : (tensor<2xf32>) -> tensor<2xf32>
  func.return %x, %y : tensor<2xf32>, tensor<2xf32>
}

// -----

// CHECK: attributes-invalid.mlir:{{[0-9:]+}}: builtin.module: onnx.ir_version cannot be "10"
builtin.module attributes {onnx.ir_version = "10"} {}

// -----

// CHECK: attributes-invalid.mlir:{{[0-9:]+}}: builtin.module: npuc.machine cannot be
builtin.module attributes {npuc.machine = {colour = 1}} {}
