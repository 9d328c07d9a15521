// RUN: npuc-opt %s -p remove-reshape-pair | filecheck %s

// CHECK-LABEL: @relu_between_views(
// CHECK-NEXT: nn.relu {{.*}}-> tensor<2x3x4xf32>
// CHECK-NEXT: func.return
func.func @relu_between_views(%x: tensor<2x3x4xf32>) -> (tensor<2x3x4xf32>) {
  %0 = nn.flatten %x : (tensor<2x3x4xf32>) -> tensor<2x12xf32>
  %1 = nn.relu %0 : (tensor<2x12xf32>) -> tensor<2x12xf32>
  %2 = nn.constant <[2, 3, 4] : tensor<3xi64>>
  %3 = nn.reshape %1, %2 : (tensor<2x12xf32>, tensor<3xi64>) -> tensor<2x3x4xf32>
  func.return %3 : tensor<2x3x4xf32>
}

// CHECK-LABEL: @vector_operand(
// CHECK: nn.reshape
// CHECK: nn.add
// CHECK: nn.reshape
func.func @vector_operand(%x: tensor<2x2x2xf32>) -> (tensor<2x2x2xf32>) {
  %0 = nn.constant <[2, 4] : tensor<2xi64>>
  %1 = nn.reshape %x, %0 : (tensor<2x2x2xf32>, tensor<2xi64>) -> tensor<2x4xf32>
  %2 = nn.constant <[1.0, 2.0, 3.0, 4.0] : tensor<4xf32>>
  %3 = nn.add %1, %2 : (tensor<2x4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
  %4 = nn.constant <[2, 2, 2] : tensor<3xi64>>
  %5 = nn.reshape %3, %4 : (tensor<2x4xf32>, tensor<3xi64>) -> tensor<2x2x2xf32>
  func.return %5 : tensor<2x2x2xf32>
}

// CHECK-LABEL: @formula_that_reads_its_input_twice(
// CHECK-NEXT: %[[GATE:.*]] = nn.tanh %x
// CHECK-NEXT: nn.mul %x, %[[GATE]]
// CHECK-NEXT: func.return
func.func @formula_that_reads_its_input_twice(%x: tensor<2x3x4xf32>) -> (tensor<2x3x4xf32>) {
  %0 = nn.flatten %x : (tensor<2x3x4xf32>) -> tensor<2x12xf32>
  %1 = nn.tanh %0 : (tensor<2x12xf32>) -> tensor<2x12xf32>
  %2 = nn.mul %0, %1 : (tensor<2x12xf32>, tensor<2x12xf32>) -> tensor<2x12xf32>
  %3 = nn.constant <[2, 3, 4] : tensor<3xi64>>
  %4 = nn.reshape %2, %3 : (tensor<2x12xf32>, tensor<3xi64>) -> tensor<2x3x4xf32>
  func.return %4 : tensor<2x3x4xf32>
}

// CHECK-LABEL: @inner_value_is_wanted_too(
// CHECK-NEXT: nn.flatten
func.func @inner_value_is_wanted_too(%x: tensor<2x3x4xf32>) -> (tensor<2x3x4xf32>, tensor<2x12xf32>) {
  %0 = nn.flatten %x : (tensor<2x3x4xf32>) -> tensor<2x12xf32>
  %1 = nn.tanh %0 : (tensor<2x12xf32>) -> tensor<2x12xf32>
  %2 = nn.mul %0, %1 : (tensor<2x12xf32>, tensor<2x12xf32>) -> tensor<2x12xf32>
  %3 = nn.constant <[2, 3, 4] : tensor<3xi64>>
  %4 = nn.reshape %2, %3 : (tensor<2x12xf32>, tensor<3xi64>) -> tensor<2x3x4xf32>
  func.return %4, %1 : tensor<2x3x4xf32>, tensor<2x12xf32>
}
