// RUN: npuc-opt %s -p remove-trivial-concat | filecheck %s

// CHECK-LABEL: @empty_input(
// CHECK-NEXT: nn.relu {{.*}}-> tensor<3x4xf32>
// CHECK-NEXT: nn.concat {{.*}} axis = 1 {{.*}}-> tensor<3x8xf32>
// CHECK-NEXT: func.return
func.func @empty_input(%x: tensor<3x4xf32>) -> (tensor<3x8xf32>) {
  %0 = nn.constant <[] : tensor<3x0xf32>>
  %1 = nn.relu %x : (tensor<3x4xf32>) -> tensor<3x4xf32>
  %2 = nn.concat %x, %0, %1 axis = 1 : (tensor<3x4xf32>, tensor<3x0xf32>, tensor<3x4xf32>) -> tensor<3x8xf32>
  func.return %2 : tensor<3x8xf32>
}

// CHECK-LABEL: @one_input(
// CHECK-NEXT: func.return
func.func @one_input(%x: tensor<3x4xf32>) -> (tensor<3x4xf32>) {
  %0 = nn.concat %x axis = 0 : (tensor<3x4xf32>) -> tensor<3x4xf32>
  func.return %0 : tensor<3x4xf32>
}

// CHECK-LABEL: @maybe_empty(
// CHECK-NEXT: nn.concat {{.*}} axis = 0 {{.*}}-> tensor<?x4xf32>
// CHECK-NEXT: func.return
func.func @maybe_empty(%x: tensor<3x4xf32>, %y: tensor<?x4xf32, ["N"]>) -> (tensor<?x4xf32>) {
  %0 = nn.concat %x, %y axis = 0 : (tensor<3x4xf32>, tensor<?x4xf32, ["N"]>) -> tensor<?x4xf32>
  func.return %0 : tensor<?x4xf32>
}
