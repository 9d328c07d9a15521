// RUN: npuc-opt %s --load %S/../toy.py -p fuse-squared-relu | npuc-opt --load %S/../toy.py | filecheck %s

// CHECK: toy.squared_relu %x
// CHECK: nn.mul %{{.*}}, %x
func.func @main(%x: tensor<8xf32>) -> (tensor<8xf32>, tensor<8xf32>) {
  %r = nn.relu %x : (tensor<8xf32>) -> tensor<8xf32>
  %square = nn.mul %r, %r : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32>
  %other = nn.mul %r, %x : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32>
  func.return %square, %other : tensor<8xf32>, tensor<8xf32>
}
