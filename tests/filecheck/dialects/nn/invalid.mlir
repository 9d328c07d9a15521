// RUN: npuc-opt %s --split-input-file --verify-diagnostics --parsing-diagnostics | filecheck %s

// CHECK: nn.relu: the result is float32[2], not float32[3]
func.func @wrong_result(%x: tensor<2xf32>) {
  %y = nn.relu %x : (tensor<2xf32>) -> tensor<3xf32>
  func.return
}

// -----

// CHECK: nn.transpose: [0, 0] does not permute 2 axes
func.func @bad_property(%x: tensor<2x2xf32>) {
  %y = nn.transpose %x perm = [0, 0] : (tensor<2x2xf32>) -> tensor<2x2xf32>
  func.return
}

// -----

// CHECK: nn.add: operand b is missing
func.func @too_few_operands(%x: tensor<2xf32>) {
  %y = nn.add %x : (tensor<2xf32>) -> tensor<2xf32>
  func.return
}

// -----

// CHECK: nn.relu: it uses a value before its definition
func.func @out_of_order(%x: tensor<2xf32>) {
  %z = nn.relu %y : (tensor<2xf32>) -> tensor<2xf32>
  %y = nn.relu %x : (tensor<2xf32>) -> tensor<2xf32>
  func.return
}

// -----

// CHECK: the elements have shape [2], not [3]
%c = nn.constant <[1, 2] : tensor<3xf32>>

// -----

// CHECK: 256 is not a value of type uint8
%c = nn.constant <256 : tensor<ui8>>

// -----

// CHECK: float32[] takes 4 bytes, but there are 1
%c = nn.constant <"0x00" : tensor<f32>>

// -----

// CHECK: tensor data needs a static shape
%c = nn.constant <1.0 : tensor<?xf32>>

// -----

// CHECK: these weights are neither in the text nor in {{.*}}invalid.mlir.weights
%c = nn.constant <"sha256:00" : tensor<99xf32>>
