// RUN: npuc-opt %s -p fuse-focus-slices | filecheck %s

// CHECK-LABEL: @reordered_weights(
// CHECK-NEXT: nn.space_to_depth {{.*}} blocksize = 2 {{.*}}-> tensor<1x4x2x2xf32>
// CHECK-NEXT: nn.constant <{{\[\[}}{{\[\[}}1.0]], {{\[\[}}3.0]], {{\[\[}}2.0]], {{\[\[}}4.0]]]] : tensor<1x4x1x1xf32>>
// CHECK-NEXT: nn.conv {{.*}}-> tensor<1x1x2x2xf32>
// CHECK-NEXT: func.return
func.func @reordered_weights(%x: tensor<1x1x4x4xf32>) -> (tensor<1x1x2x2xf32>) {
  %0 = nn.constant <[0, 0] : tensor<2xi64>>
  %1 = nn.constant <[4, 4] : tensor<2xi64>>
  %2 = nn.constant <[2, 3] : tensor<2xi64>>
  %3 = nn.constant <[2, 2] : tensor<2xi64>>
  %4 = nn.slice %x, %0, %1, %2, %3 : (tensor<1x1x4x4xf32>, tensor<2xi64>, tensor<2xi64>, tensor<2xi64>, tensor<2xi64>) -> tensor<1x1x2x2xf32>
  %5 = nn.constant <[1, 0] : tensor<2xi64>>
  %6 = nn.constant <[4, 4] : tensor<2xi64>>
  %7 = nn.constant <[2, 3] : tensor<2xi64>>
  %8 = nn.constant <[2, 2] : tensor<2xi64>>
  %9 = nn.slice %x, %5, %6, %7, %8 : (tensor<1x1x4x4xf32>, tensor<2xi64>, tensor<2xi64>, tensor<2xi64>, tensor<2xi64>) -> tensor<1x1x2x2xf32>
  %10 = nn.constant <[0, 1] : tensor<2xi64>>
  %11 = nn.constant <[4, 4] : tensor<2xi64>>
  %12 = nn.constant <[2, 3] : tensor<2xi64>>
  %13 = nn.constant <[2, 2] : tensor<2xi64>>
  %14 = nn.slice %x, %10, %11, %12, %13 : (tensor<1x1x4x4xf32>, tensor<2xi64>, tensor<2xi64>, tensor<2xi64>, tensor<2xi64>) -> tensor<1x1x2x2xf32>
  %15 = nn.constant <[1, 1] : tensor<2xi64>>
  %16 = nn.constant <[4, 4] : tensor<2xi64>>
  %17 = nn.constant <[2, 3] : tensor<2xi64>>
  %18 = nn.constant <[2, 2] : tensor<2xi64>>
  %19 = nn.slice %x, %15, %16, %17, %18 : (tensor<1x1x4x4xf32>, tensor<2xi64>, tensor<2xi64>, tensor<2xi64>, tensor<2xi64>) -> tensor<1x1x2x2xf32>
  %20 = nn.concat %4, %9, %14, %19 axis = 1 : (tensor<1x1x2x2xf32>, tensor<1x1x2x2xf32>, tensor<1x1x2x2xf32>, tensor<1x1x2x2xf32>) -> tensor<1x4x2x2xf32>
  %21 = nn.constant <[[[[1.0]], [[2.0]], [[3.0]], [[4.0]]]] : tensor<1x4x1x1xf32>>
  %22 = nn.conv %20, %21 : (tensor<1x4x2x2xf32>, tensor<1x4x1x1xf32>) -> tensor<1x1x2x2xf32>
  func.return %22 : tensor<1x1x2x2xf32>
}

// CHECK-LABEL: @in_order(
// CHECK-NEXT: nn.space_to_depth {{.*}} blocksize = 2 {{.*}}-> tensor<1x4x2x2xf32>
// CHECK-NEXT: func.return
func.func @in_order(%x: tensor<1x1x4x4xf32>) -> (tensor<1x4x2x2xf32>) {
  %0 = nn.constant <[0, 0] : tensor<2xi64>>
  %1 = nn.constant <[4, 4] : tensor<2xi64>>
  %2 = nn.constant <[2, 3] : tensor<2xi64>>
  %3 = nn.constant <[2, 2] : tensor<2xi64>>
  %4 = nn.slice %x, %0, %1, %2, %3 : (tensor<1x1x4x4xf32>, tensor<2xi64>, tensor<2xi64>, tensor<2xi64>, tensor<2xi64>) -> tensor<1x1x2x2xf32>
  %5 = nn.constant <[0, 1] : tensor<2xi64>>
  %6 = nn.constant <[4, 4] : tensor<2xi64>>
  %7 = nn.constant <[2, 3] : tensor<2xi64>>
  %8 = nn.constant <[2, 2] : tensor<2xi64>>
  %9 = nn.slice %x, %5, %6, %7, %8 : (tensor<1x1x4x4xf32>, tensor<2xi64>, tensor<2xi64>, tensor<2xi64>, tensor<2xi64>) -> tensor<1x1x2x2xf32>
  %10 = nn.constant <[1, 0] : tensor<2xi64>>
  %11 = nn.constant <[4, 4] : tensor<2xi64>>
  %12 = nn.constant <[2, 3] : tensor<2xi64>>
  %13 = nn.constant <[2, 2] : tensor<2xi64>>
  %14 = nn.slice %x, %10, %11, %12, %13 : (tensor<1x1x4x4xf32>, tensor<2xi64>, tensor<2xi64>, tensor<2xi64>, tensor<2xi64>) -> tensor<1x1x2x2xf32>
  %15 = nn.constant <[1, 1] : tensor<2xi64>>
  %16 = nn.constant <[4, 4] : tensor<2xi64>>
  %17 = nn.constant <[2, 3] : tensor<2xi64>>
  %18 = nn.constant <[2, 2] : tensor<2xi64>>
  %19 = nn.slice %x, %15, %16, %17, %18 : (tensor<1x1x4x4xf32>, tensor<2xi64>, tensor<2xi64>, tensor<2xi64>, tensor<2xi64>) -> tensor<1x1x2x2xf32>
  %20 = nn.concat %4, %9, %14, %19 axis = 1 : (tensor<1x1x2x2xf32>, tensor<1x1x2x2xf32>, tensor<1x1x2x2xf32>, tensor<1x1x2x2xf32>) -> tensor<1x4x2x2xf32>
  func.return %20 : tensor<1x4x2x2xf32>
}

// CHECK-LABEL: @other_order_without_conv(
// CHECK: nn.slice
// CHECK: nn.slice
// CHECK: nn.slice
// CHECK: nn.slice
// CHECK: nn.concat
func.func @other_order_without_conv(%x: tensor<1x1x4x4xf32>) -> (tensor<1x4x2x2xf32>) {
  %0 = nn.constant <[0, 0] : tensor<2xi64>>
  %1 = nn.constant <[4, 4] : tensor<2xi64>>
  %2 = nn.constant <[2, 3] : tensor<2xi64>>
  %3 = nn.constant <[2, 2] : tensor<2xi64>>
  %4 = nn.slice %x, %0, %1, %2, %3 : (tensor<1x1x4x4xf32>, tensor<2xi64>, tensor<2xi64>, tensor<2xi64>, tensor<2xi64>) -> tensor<1x1x2x2xf32>
  %5 = nn.constant <[1, 0] : tensor<2xi64>>
  %6 = nn.constant <[4, 4] : tensor<2xi64>>
  %7 = nn.constant <[2, 3] : tensor<2xi64>>
  %8 = nn.constant <[2, 2] : tensor<2xi64>>
  %9 = nn.slice %x, %5, %6, %7, %8 : (tensor<1x1x4x4xf32>, tensor<2xi64>, tensor<2xi64>, tensor<2xi64>, tensor<2xi64>) -> tensor<1x1x2x2xf32>
  %10 = nn.constant <[0, 1] : tensor<2xi64>>
  %11 = nn.constant <[4, 4] : tensor<2xi64>>
  %12 = nn.constant <[2, 3] : tensor<2xi64>>
  %13 = nn.constant <[2, 2] : tensor<2xi64>>
  %14 = nn.slice %x, %10, %11, %12, %13 : (tensor<1x1x4x4xf32>, tensor<2xi64>, tensor<2xi64>, tensor<2xi64>, tensor<2xi64>) -> tensor<1x1x2x2xf32>
  %15 = nn.constant <[1, 1] : tensor<2xi64>>
  %16 = nn.constant <[4, 4] : tensor<2xi64>>
  %17 = nn.constant <[2, 3] : tensor<2xi64>>
  %18 = nn.constant <[2, 2] : tensor<2xi64>>
  %19 = nn.slice %x, %15, %16, %17, %18 : (tensor<1x1x4x4xf32>, tensor<2xi64>, tensor<2xi64>, tensor<2xi64>, tensor<2xi64>) -> tensor<1x1x2x2xf32>
  %20 = nn.concat %4, %9, %14, %19 axis = 1 : (tensor<1x1x2x2xf32>, tensor<1x1x2x2xf32>, tensor<1x1x2x2xf32>, tensor<1x1x2x2xf32>) -> tensor<1x4x2x2xf32>
  func.return %20 : tensor<1x4x2x2xf32>
}
