// RUN: npuc-opt %s -p fuse-attention | filecheck %s

// CHECK-LABEL: @mask_before_scale(
// CHECK: nn.mul
// CHECK: nn.equal
// CHECK: nn.where
// CHECK: nn.concat {{.*}}axis = 0
// CHECK: nn.expand
// CHECK: nn.attention {{.*}}scale = 0.5
// CHECK-NEXT: func.return
func.func @mask_before_scale(%0: tensor<2x2x3x4xf32>, %1: tensor<2x2x3x4xf32>, %2: tensor<2x2x3x4xf32>, %3: tensor<2x1x1x3xf32>) -> (tensor<2x2x3x4xf32>) {
  %4 = nn.transpose %1 perm = [0, 1, 3, 2] : (tensor<2x2x3x4xf32>) -> tensor<2x2x4x3xf32>
  %5 = nn.matmul %0, %4 : (tensor<2x2x3x4xf32>, tensor<2x2x4x3xf32>) -> tensor<2x2x3x3xf32>
  %6 = nn.add %3, %5 : (tensor<2x1x1x3xf32>, tensor<2x2x3x3xf32>) -> tensor<2x2x3x3xf32>
  %7 = nn.constant <0.5 : tensor<f32>>
  %8 = nn.mul %6, %7 : (tensor<2x2x3x3xf32>, tensor<f32>) -> tensor<2x2x3x3xf32>
  %9 = nn.softmax %8 : (tensor<2x2x3x3xf32>) -> tensor<2x2x3x3xf32>
  %10 = nn.matmul %9, %2 : (tensor<2x2x3x3xf32>, tensor<2x2x3x4xf32>) -> tensor<2x2x3x4xf32>
  func.return %10 : tensor<2x2x3x4xf32>
}

// CHECK-LABEL: @selected(
// CHECK: nn.constant <-3.4028233e+38
// CHECK-NOT: nn.equal
// CHECK: nn.where
// CHECK: nn.attention {{.*}}scale = 1.0
// CHECK-NEXT: func.return
func.func @selected(%0: tensor<2x2x3x4xf32>, %1: tensor<2x2x3x4xf32>, %2: tensor<2x2x3x4xf32>, %3: tensor<3x3xi1>) -> (tensor<2x2x3x4xf32>) {
  %4 = nn.transpose %1 perm = [0, 1, 3, 2] : (tensor<2x2x3x4xf32>) -> tensor<2x2x4x3xf32>
  %5 = nn.matmul %0, %4 : (tensor<2x2x3x4xf32>, tensor<2x2x4x3xf32>) -> tensor<2x2x3x3xf32>
  %6 = nn.constant <-3.4028235e+38 : tensor<f32>>
  %7 = nn.where %3, %5, %6 : (tensor<3x3xi1>, tensor<2x2x3x3xf32>, tensor<f32>) -> tensor<2x2x3x3xf32>
  %8 = nn.softmax %7 : (tensor<2x2x3x3xf32>) -> tensor<2x2x3x3xf32>
  %9 = nn.matmul %8, %2 : (tensor<2x2x3x3xf32>, tensor<2x2x3x4xf32>) -> tensor<2x2x3x4xf32>
  func.return %9 : tensor<2x2x3x4xf32>
}

// CHECK-LABEL: @over_queries(
// CHECK: nn.softmax
// CHECK: nn.matmul
// CHECK-NEXT: func.return
func.func @over_queries(%0: tensor<2x2x3x4xf32>, %1: tensor<2x2x3x4xf32>, %2: tensor<2x2x3x4xf32>) -> (tensor<2x2x3x4xf32>) {
  %3 = nn.transpose %1 perm = [0, 1, 3, 2] : (tensor<2x2x3x4xf32>) -> tensor<2x2x4x3xf32>
  %4 = nn.matmul %0, %3 : (tensor<2x2x3x4xf32>, tensor<2x2x4x3xf32>) -> tensor<2x2x3x3xf32>
  %5 = nn.softmax %4 axis = 2 : (tensor<2x2x3x3xf32>) -> tensor<2x2x3x3xf32>
  %6 = nn.matmul %5, %2 : (tensor<2x2x3x3xf32>, tensor<2x2x3x4xf32>) -> tensor<2x2x3x4xf32>
  func.return %6 : tensor<2x2x3x4xf32>
}

// CHECK-LABEL: @mild_fill(
// CHECK: nn.softmax
// CHECK: nn.matmul
// CHECK-NEXT: func.return
func.func @mild_fill(%0: tensor<2x2x3x4xf32>, %1: tensor<2x2x3x4xf32>, %2: tensor<2x2x3x4xf32>, %3: tensor<3x3xi1>) -> (tensor<2x2x3x4xf32>) {
  %4 = nn.transpose %1 perm = [0, 1, 3, 2] : (tensor<2x2x3x4xf32>) -> tensor<2x2x4x3xf32>
  %5 = nn.matmul %0, %4 : (tensor<2x2x3x4xf32>, tensor<2x2x4x3xf32>) -> tensor<2x2x3x3xf32>
  %6 = nn.constant <-5.0 : tensor<f32>>
  %7 = nn.where %3, %5, %6 : (tensor<3x3xi1>, tensor<2x2x3x3xf32>, tensor<f32>) -> tensor<2x2x3x3xf32>
  %8 = nn.softmax %7 : (tensor<2x2x3x3xf32>) -> tensor<2x2x3x3xf32>
  %9 = nn.matmul %8, %2 : (tensor<2x2x3x3xf32>, tensor<2x2x3x4xf32>) -> tensor<2x2x3x4xf32>
  func.return %9 : tensor<2x2x3x4xf32>
}
