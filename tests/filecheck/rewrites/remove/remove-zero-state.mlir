// RUN: npuc-opt %s -p remove-zero-state | filecheck %s

// CHECK-LABEL: @zero_state(
// CHECK-NEXT: nn.constant <{{\[\[}}[0.5, 0.5, 0.5, 0.5], [0.5, 0.5, 0.5, 0.5], [0.5, 0.5, 0.5, 0.5]]] : tensor<1x3x4xf32>>
// CHECK-NEXT: nn.constant <{{\[\[}}[0.5, 0.5, 0.5], [0.5, 0.5, 0.5], [0.5, 0.5, 0.5]]] : tensor<1x3x3xf32>>
// CHECK-NEXT: nn.rnn {{.*}} hidden_size = 3 {{.*}}-> tensor<5x1x2x3xf32>
// CHECK-NEXT: func.return
func.func @zero_state(%x: tensor<5x2x4xf32>) -> (tensor<5x1x2x3xf32>) {
  %0 = nn.constant <[1, 2, 3] : tensor<3xi64>>
  %1 = nn.constant_of_shape %0 : (tensor<3xi64>) -> tensor<1x2x3xf32>
  %2 = nn.constant <[[[0.5, 0.5, 0.5, 0.5], [0.5, 0.5, 0.5, 0.5], [0.5, 0.5, 0.5, 0.5]]] : tensor<1x3x4xf32>>
  %3 = nn.constant <[[[0.5, 0.5, 0.5], [0.5, 0.5, 0.5], [0.5, 0.5, 0.5]]] : tensor<1x3x3xf32>>
  %4 = nn.rnn %x, %2, %3, _, _, %1 hidden_size = 3 : (tensor<5x2x4xf32>, tensor<1x3x4xf32>, tensor<1x3x3xf32>, tensor<1x2x3xf32>) -> tensor<5x1x2x3xf32>
  func.return %4 : tensor<5x1x2x3xf32>
}

// CHECK-LABEL: @other_state(
// CHECK-NEXT: nn.constant <{{\[\[}}[0.5, 0.5, 0.5, 0.5], [0.5, 0.5, 0.5, 0.5], [0.5, 0.5, 0.5, 0.5]]] : tensor<1x3x4xf32>>
// CHECK-NEXT: nn.constant <{{\[\[}}[0.5, 0.5, 0.5], [0.5, 0.5, 0.5], [0.5, 0.5, 0.5]]] : tensor<1x3x3xf32>>
// CHECK-NEXT: nn.constant <{{\[\[}}[0.5, 0.5, 0.5], [0.5, 0.5, 0.5]]] : tensor<1x2x3xf32>>
// CHECK-NEXT: nn.rnn {{.*}} hidden_size = 3 {{.*}}-> tensor<5x1x2x3xf32>
// CHECK-NEXT: func.return
func.func @other_state(%x: tensor<5x2x4xf32>) -> (tensor<5x1x2x3xf32>) {
  %0 = nn.constant <[[[0.5, 0.5, 0.5, 0.5], [0.5, 0.5, 0.5, 0.5], [0.5, 0.5, 0.5, 0.5]]] : tensor<1x3x4xf32>>
  %1 = nn.constant <[[[0.5, 0.5, 0.5], [0.5, 0.5, 0.5], [0.5, 0.5, 0.5]]] : tensor<1x3x3xf32>>
  %2 = nn.constant <[[[0.5, 0.5, 0.5], [0.5, 0.5, 0.5]]] : tensor<1x2x3xf32>>
  %3 = nn.rnn %x, %0, %1, _, _, %2 hidden_size = 3 : (tensor<5x2x4xf32>, tensor<1x3x4xf32>, tensor<1x3x3xf32>, tensor<1x2x3xf32>) -> tensor<5x1x2x3xf32>
  func.return %3 : tensor<5x1x2x3xf32>
}
