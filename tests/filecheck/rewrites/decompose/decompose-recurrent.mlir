// RUN: npuc-opt %s -p 'decompose-recurrent{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @matches(
// CHECK-NOT: nn.gru
// CHECK-NOT: nn.lstm
// CHECK: nn.gemm
// CHECK-NOT: nn.gru
// CHECK-NOT: nn.lstm
// CHECK: func.return
func.func @matches(%0: tensor<2x1x3xf32>) -> (tensor<2x1x1x2xf32>, tensor<1x1x2xf32>, tensor<1x1x2xf32>, tensor<2x2x1x2xf32>) {
  %1 = nn.constant <0.5 : tensor<1x8x3xf32>>
  %2 = nn.constant <[[[0.5, 0.5], [0.5, 0.5], [0.5, 0.5], [0.5, 0.5], [0.5, 0.5], [0.5, 0.5], [0.5, 0.5], [0.5, 0.5]]] : tensor<1x8x2xf32>>
  %3 = nn.constant <[[0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5]] : tensor<1x16xf32>>
  %4, %5, %6 = nn.lstm %0, %1, %2, %3 outputs = 3 : (tensor<2x1x3xf32>, tensor<1x8x3xf32>, tensor<1x8x2xf32>, tensor<1x16xf32>) -> (tensor<2x1x1x2xf32>, tensor<1x1x2xf32>, tensor<1x1x2xf32>)
  %7 = nn.constant <0.5 : tensor<2x6x3xf32>>
  %8 = nn.constant <0.5 : tensor<2x6x2xf32>>
  %9 = nn.constant <0.5 : tensor<2x12xf32>>
  %10 = nn.gru %0, %7, %8, %9 direction = "bidirectional" : (tensor<2x1x3xf32>, tensor<2x6x3xf32>, tensor<2x6x2xf32>, tensor<2x12xf32>) -> tensor<2x2x1x2xf32>
  func.return %4, %5, %6, %10 : tensor<2x1x1x2xf32>, tensor<1x1x2xf32>, tensor<1x1x2xf32>, tensor<2x2x1x2xf32>
}

// CHECK-LABEL: @long(
// CHECK: nn.rnn
// WHY: 'long' {{.*}}: 99 steps are too many to unroll
func.func @long(%0: tensor<99x1x2xf32>) -> (tensor<99x1x1x2xf32>) {
  %1 = nn.constant <[[[0.5, 0.5], [0.5, 0.5]]] : tensor<1x2x2xf32>>
  %2 = nn.constant <[[[0.5, 0.5], [0.5, 0.5]]] : tensor<1x2x2xf32>>
  %3 = nn.rnn %0, %1, %2 : (tensor<99x1x2xf32>, tensor<1x2x2xf32>, tensor<1x2x2xf32>) -> tensor<99x1x1x2xf32> loc("long")
  func.return %3 : tensor<99x1x1x2xf32>
}

// CHECK-LABEL: @clipped(
// CHECK: nn.clip
// CHECK-NEXT: nn.tanh
// CHECK-NOT: nn.rnn
func.func @clipped(%0: tensor<2x1x2xf32>) -> (tensor<2x1x1x2xf32>) {
  %1 = nn.constant <[[[0.5, 0.5], [0.5, 0.5]]] : tensor<1x2x2xf32>>
  %2 = nn.constant <[[[0.5, 0.5], [0.5, 0.5]]] : tensor<1x2x2xf32>>
  %3 = nn.rnn %0, %1, %2 clip = 1.0 : (tensor<2x1x2xf32>, tensor<1x2x2xf32>, tensor<1x2x2xf32>) -> tensor<2x1x1x2xf32> loc("clipped")
  func.return %3 : tensor<2x1x1x2xf32>
}

// CHECK-LABEL: @ragged(
// CHECK: nn.rnn
// WHY: 'ragged' {{.*}}: some sequences end early
func.func @ragged(%0: tensor<2x2x2xf32>) -> (tensor<2x1x2x2xf32>) {
  %1 = nn.constant <0.5 : tensor<1x2x2xf32>>
  %2 = nn.constant <0.5 : tensor<1x4xf32>>
  %3 = nn.constant <[2, 1] : tensor<2xi32>>
  %4 = nn.rnn %0, %1, %1, %2, %3 : (tensor<2x2x2xf32>, tensor<1x2x2xf32>, tensor<1x2x2xf32>, tensor<1x4xf32>, tensor<2xi32>) -> tensor<2x1x2x2xf32> loc("ragged")
  func.return %4 : tensor<2x1x2x2xf32>
}
