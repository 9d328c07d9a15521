// RUN: npuc-opt %s -p 'fuse-conv-batchnorm{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @creates_a_bias(
// CHECK-DAG: nn.constant <[[[[2.0]]], [[[6.0]]]] :
// CHECK-DAG: nn.constant <[-1.0, -2.0] :
// CHECK: nn.conv %x
// CHECK-NEXT: func.return
func.func @creates_a_bias(%x: tensor<1x1x2x2xf32>) -> tensor<1x2x2x2xf32> {
  %w = nn.constant <[[[[1.0]]], [[[2.0]]]] : tensor<2x1x1x1xf32>>
  %y = nn.conv %x, %w : (tensor<1x1x2x2xf32>, tensor<2x1x1x1xf32>) -> tensor<1x2x2x2xf32>
  %scale = nn.constant <[4.0, 6.0] : tensor<2xf32>>
  %one = nn.constant <[1.0, 1.0] : tensor<2xf32>>
  %variance = nn.constant <[3.0, 3.0] : tensor<2xf32>>
  %z = nn.batch_norm %y, %scale, %one, %one, %variance epsilon = 1.0 : (tensor<1x2x2x2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<1x2x2x2xf32>
  func.return %z : tensor<1x2x2x2xf32>
}

// CHECK-LABEL: @conv_is_an_output(
// CHECK: nn.batch_norm 
// WHY: 'conv_is_an_output' {{.*}}: nn.conv has other users
func.func @conv_is_an_output(%x: tensor<1x1x2x2xf32>) -> (tensor<1x2x2x2xf32>, tensor<1x2x2x2xf32>) {
  %w = nn.constant <[[[[1.0]]], [[[2.0]]]] : tensor<2x1x1x1xf32>>
  %y = nn.conv %x, %w : (tensor<1x1x2x2xf32>, tensor<2x1x1x1xf32>) -> tensor<1x2x2x2xf32>
  %scale = nn.constant <[4.0, 6.0] : tensor<2xf32>>
  %one = nn.constant <[1.0, 1.0] : tensor<2xf32>>
  %variance = nn.constant <[3.0, 3.0] : tensor<2xf32>>
  %z = nn.batch_norm %y, %scale, %one, %one, %variance epsilon = 1.0 : (tensor<1x2x2x2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<1x2x2x2xf32> loc("conv_is_an_output")
  func.return %y, %z : tensor<1x2x2x2xf32>, tensor<1x2x2x2xf32>
}

// CHECK-LABEL: @runtime_mean(
// CHECK: nn.batch_norm 
// WHY: 'runtime_mean' {{.*}}: a statistic is not a constant
func.func @runtime_mean(%x: tensor<1x1x2x2xf32>, %mean: tensor<2xf32>) -> tensor<1x2x2x2xf32> {
  %w = nn.constant <[[[[1.0]]], [[[2.0]]]] : tensor<2x1x1x1xf32>>
  %y = nn.conv %x, %w : (tensor<1x1x2x2xf32>, tensor<2x1x1x1xf32>) -> tensor<1x2x2x2xf32>
  %scale = nn.constant <[4.0, 6.0] : tensor<2xf32>>
  %one = nn.constant <[1.0, 1.0] : tensor<2xf32>>
  %variance = nn.constant <[3.0, 3.0] : tensor<2xf32>>
  %z = nn.batch_norm %y, %scale, %one, %mean, %variance epsilon = 1.0 : (tensor<1x2x2x2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<1x2x2x2xf32> loc("runtime_mean")
  func.return %z : tensor<1x2x2x2xf32>
}
