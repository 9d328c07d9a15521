// RUN: npuc-opt %s -p fuse-leaky-relu | filecheck %s

// CHECK-LABEL: @max(
// CHECK: nn.leaky_relu {{.*}}alpha = 0.10000000149011612
// CHECK-NEXT: func.return
func.func @max(%0: tensor<4x4xf32>) -> (tensor<4x4xf32>) {
  %1 = nn.constant <0.1 : tensor<f32>>
  %2 = nn.mul %0, %1 : (tensor<4x4xf32>, tensor<f32>) -> tensor<4x4xf32>
  %3 = nn.max %2, %0 : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
  func.return %3 : tensor<4x4xf32>
}

// CHECK-LABEL: @where(
// CHECK: nn.leaky_relu {{.*}}alpha = 1.5
// CHECK-NEXT: func.return
func.func @where(%0: tensor<4x4xf32>) -> (tensor<4x4xf32>) {
  %1 = nn.constant <1.5 : tensor<f32>>
  %2 = nn.mul %0, %1 : (tensor<4x4xf32>, tensor<f32>) -> tensor<4x4xf32>
  %3 = nn.constant <0.0 : tensor<f32>>
  %4 = nn.less %0, %3 : (tensor<4x4xf32>, tensor<f32>) -> tensor<4x4xi1>
  %5 = nn.where %4, %2, %0 : (tensor<4x4xi1>, tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
  func.return %5 : tensor<4x4xf32>
}

// CHECK-LABEL: @steep(
// CHECK: nn.mul
// CHECK: nn.max
// CHECK-NEXT: func.return
func.func @steep(%0: tensor<4x4xf32>) -> (tensor<4x4xf32>) {
  %1 = nn.constant <1.5 : tensor<f32>>
  %2 = nn.mul %0, %1 : (tensor<4x4xf32>, tensor<f32>) -> tensor<4x4xf32>
  %3 = nn.max %0, %2 : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
  func.return %3 : tensor<4x4xf32>
}
