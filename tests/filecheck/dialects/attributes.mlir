// A property may be written among the attributes, as in MLIR. Other dialects' attributes are kept.
// RUN: %roundtrip | filecheck %s
// RUN: %generic-roundtrip | filecheck %s

// CHECK-LABEL: @custom
// CHECK: nn.leaky_relu %x alpha = 0.5 :
func.func @custom(%x: tensor<2xf32>) {
  %y = nn.leaky_relu %x {alpha = 0.5} : (tensor<2xf32>) -> tensor<2xf32>
  func.return
}

// CHECK-LABEL: @generic
// CHECK: nn.leaky_relu %x alpha = 0.25 :
func.func @generic(%x: tensor<2xf32>) {
  %y = "nn.leaky_relu"(%x) {alpha = 0.25 : f32} : (tensor<2xf32>) -> tensor<2xf32>
  func.return
}

// CHECK-LABEL: @list
// CHECK: nn.transpose %x perm = [0] :
func.func @list(%x: tensor<2xf32>) {
  %y = nn.transpose %x {perm = [0]} : (tensor<2xf32>) -> tensor<2xf32>
  func.return
}

// CHECK-LABEL: @foreign
// CHECK: nn.relu %x {mine.note = 3 : i64} :
func.func @foreign(%x: tensor<2xf32>) {
  %y = nn.relu %x {mine.note = 3} : (tensor<2xf32>) -> tensor<2xf32>
  func.return
}
