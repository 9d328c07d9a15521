// RUN: npuc-opt %s -p remove-failing-branch | filecheck %s

// CHECK-LABEL: @ill_typed_else(
// CHECK-NEXT: nn.tanh {{.*}}-> tensor<3x4xf32>
// CHECK-NEXT: nn.reduce_max {{.*}} keepdims = false {{.*}}-> tensor<f32>
// CHECK-NEXT: nn.constant <2.0 : tensor<f32>>
// CHECK-NEXT: nn.less {{.*}}-> tensor<i1>
// CHECK-NEXT: nn.if {{.*}}-> tensor<3x4xf32> then_branch {
// CHECK-NEXT: nn.relu {{.*}}-> tensor<3x4xf32>
// CHECK-NEXT: nn.yield
// CHECK-NEXT: else_branch
// CHECK-NEXT: nn.cast {{.*}} to = i64 {{.*}}-> tensor<i64>
// CHECK-NEXT: nn.constant <1 : tensor<i64>>
// CHECK-NEXT: nn.add {{.*}}-> tensor<i64>
// CHECK-NEXT: nn.constant <[0.0] : tensor<1xf32>>
// CHECK-NEXT: nn.gather {{.*}}-> tensor<f32>
// CHECK-NEXT: nn.yield
// CHECK-NEXT: }
// CHECK-NEXT: func.return
func.func @ill_typed_else(%x: tensor<3x4xf32>) -> (tensor<3x4xf32>) {
  %0 = nn.tanh %x : (tensor<3x4xf32>) -> tensor<3x4xf32>
  %1 = nn.reduce_max %0 keepdims = false : (tensor<3x4xf32>) -> tensor<f32>
  %2 = nn.constant <2.0 : tensor<f32>>
  %3 = nn.less %1, %2 : (tensor<f32>, tensor<f32>) -> tensor<i1>
  %4 = nn.constant <[1.0, 1.0, 1.0, 1.0, 1.0] : tensor<5xf32>>
  %5 = nn.if %3 : (tensor<i1>) -> tensor<3x4xf32> then_branch {
    %6 = nn.relu %x : (tensor<3x4xf32>) -> tensor<3x4xf32>
    nn.yield %6 : (tensor<3x4xf32>) -> ()
  } else_branch {
    %7 = nn.add %x, %4 : (tensor<3x4xf32>, tensor<5xf32>) -> tensor<3x4xf32>
    nn.yield %7 : (tensor<3x4xf32>) -> ()
  }
  func.return %5 : tensor<3x4xf32>
}

// CHECK-LABEL: @both_fit(
// CHECK-NEXT: nn.if {{.*}}-> tensor<3x4xf32> then_branch {
// CHECK-NEXT: nn.relu {{.*}}-> tensor<3x4xf32>
// CHECK-NEXT: nn.yield
// CHECK-NEXT: else_branch
// CHECK-NEXT: nn.neg {{.*}}-> tensor<3x4xf32>
// CHECK-NEXT: nn.yield
// CHECK-NEXT: }
// CHECK-NEXT: func.return
func.func @both_fit(%x: tensor<i1>, %y: tensor<3x4xf32>) -> (tensor<3x4xf32>) {
  %0 = nn.if %x : (tensor<i1>) -> tensor<3x4xf32> then_branch {
    %1 = nn.relu %y : (tensor<3x4xf32>) -> tensor<3x4xf32>
    nn.yield %1 : (tensor<3x4xf32>) -> ()
  } else_branch {
    %2 = nn.neg %y : (tensor<3x4xf32>) -> tensor<3x4xf32>
    nn.yield %2 : (tensor<3x4xf32>) -> ()
  }
  func.return %0 : tensor<3x4xf32>
}
